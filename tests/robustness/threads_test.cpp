// Many threads in one loaded model.
#include <latch>
#include <thread>

#include "models.hpp"

namespace opdock::test {
namespace {

constexpr int thread_count = 8;

using Compute = std::function<Tensor(const Model&, const Tensor& x)>;

/// Each thread takes the inputs in an order of its own, on a model that has compiled nothing yet.
void expect_results_of_one_thread(const std::function<Model()>& load,
                                  const std::vector<Tensor>& inputs, const Compute& compute) {
  const Model alone = load();
  std::vector<Tensor> expected;
  expected.reserve(inputs.size());
  for (const Tensor& x : inputs) {
    expected.push_back(compute(alone, x));
  }
  const Model shared = load();
  std::latch start(thread_count);
  std::vector<std::jthread> threads(thread_count);
  for (std::size_t number = 0; number < threads.size(); ++number) {
    threads[number] = std::jthread([&, number] {
      start.arrive_and_wait();
      for (std::size_t step = 0; step < inputs.size(); ++step) {
        const std::size_t index = (number + (step * ((2 * number) + 1))) % inputs.size();
        const Tensor result = compute(shared, inputs[index]);
        EXPECT_EQ(result.shape(), expected[index].shape());
        EXPECT_EQ(result.to_vector<float>(), expected[index].to_vector<float>()) << index;
      }
    });
  }
}

std::vector<Tensor> images(std::uint32_t count) {
  std::vector<Tensor> all(count);
  for (std::uint32_t index = 0; index < count; ++index) {
    all[index] = noise({1 + (index % 3), 4, 3 + (index % 11), 3 + (index % 13)}, index);
  }
  return all;
}

Model tuned_network() { return mixed_network(tuned_runtime()); }

TEST(Threads, GetTheVeryResultsOfOneThreadOnMoreShapesThanAreCached) {
  expect_results_of_one_thread(tuned_network, images(256), [](const Model& model, const Tensor& x) {
    return model.run({{"x", x}}).at("y");
  });
}

TEST(Threads, GetTheVeryGradientsOfOneThread) {
  expect_results_of_one_thread(tuned_network, images(16), [](const Model& model, const Tensor& x) {
    return model.gradients({{"x", x}}, {.of = {"y"}, .wrt = {"w1"}}).gradients.at("w1");
  });
}

TEST(Threads, ShareTheBodyOfALoop) {
  const auto load = [] {
    return loop_model(tuned_runtime(), [](Value x) { return x.apply("softmax") + x; }, true);
  };
  expect_results_of_one_thread(load, images(64), [](const Model& model, const Tensor& x) {
    return model.run(loop_inputs(x.dim(2), x)).at("y");
  });
}

TEST(Threads, ShareAnImportedModelOfEitherFramework) {
  for (const char* path : {OPDOCK_DIGITS "/digits.onnx", OPDOCK_DIGITS "/saved_model"}) {
    const auto load = [&] { return tuned_runtime().load(path); };
    Shape shape = load().inputs().at(0).type.shape;
    std::vector<Tensor> batches(64);
    for (std::uint32_t index = 0; index < batches.size(); ++index) {
      shape[0] = index;
      batches[index] = noise(shape, index);
    }
    expect_results_of_one_thread(load, batches, [](const Model& model, const Tensor& x) {
      return model.run({{model.inputs().at(0).name, x}}).begin()->second;
    });
  }
}

}  // namespace
}  // namespace opdock::test
