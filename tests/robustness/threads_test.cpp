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

/// A recurrent layer with dropout whose outputs gather in a cache, which attention reads.
Model streaming_network() {
  return tuned_runtime().build([](Graph graph) {
    const Type row(DType::float32, {1, 64});
    const Value weights = graph.add_weight("w", noise({64, 64}, 1, -0.3F, 0.3F));
    const Value jitter = graph.add("random_uniform", {graph.integers({1, 64})}, {{"seed", 7}});
    const Value mixed = graph.add("matmul", {graph.add_input("hidden", row), weights});
    const Value hidden = (mixed + graph.add_input("x", row) + jitter).apply("tanh");
    const Value past = graph.add_input("past", Type(DType::float32, {unknown_dim, 64}));
    const Value present = graph.add("concat", {past, hidden}, {{"axis", 0}});
    const Value keys = present.apply("permute", {{"order", Shape{1, 0}}});
    graph.add_output("next", hidden);
    graph.add_output("present", present);
    graph.add_output(
        "y", graph.add("matmul", {graph.add("matmul", {hidden, keys}).apply("softmax"), present}));
  });
}

std::vector<float> streamed(const Model& model, std::uint32_t stream) {
  Session session(model);
  session.carry("next", "hidden");
  session.carry("present", "past", Tensor(DType::float32, {0, 64}));
  std::vector<float> results;
  for (std::uint32_t step = 0; step < 40; ++step) {
    const Tensor& y = session.run({{"x", noise({1, 64}, (100 * stream) + step)}}).at("y");
    results.insert(results.end(), y.values<float>().begin(), y.values<float>().end());
    if (step == 20 + stream) {
      session = session.clone();
      session.truncate("past", 0, stream);
    }
  }
  return results;
}

TEST(Threads, WithASessionEachGetTheVeryResultsOfOneThread) {
  constexpr std::uint32_t stream_count = 16;
  const Model shared = streaming_network();
  std::vector<std::vector<float>> results(stream_count);
  {
    std::latch start(stream_count);
    std::vector<std::jthread> threads(stream_count);
    for (std::uint32_t stream = 0; stream < stream_count; ++stream) {
      threads[stream] = std::jthread([&, stream] {
        start.arrive_and_wait();
        results[stream] = streamed(shared, stream);
      });
    }
  }
  const Model alone = streaming_network();
  for (std::uint32_t stream = 0; stream < stream_count; ++stream) {
    EXPECT_EQ(results[stream], streamed(alone, stream)) << stream;
  }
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
