// The backend's options, and what it shares between threads.
#include <future>

#include "cpu_fixture.hpp"

namespace opdock::test {
namespace {

std::string start_error(const Target& target) {
  return error_of([&] { const Runtime runtime(target.config()); });
}

std::vector<Target> targets_of_this_machine() {
  std::vector<Target> targets{{"baseline", "1"}, {"baseline", "2"}};
  for (const char* instructions : {"avx512", "avx2", "neon"}) {
    if (start_error({instructions, "1"}).find("does not have") == std::string::npos) {
      targets.push_back({instructions, "1"});
      targets.push_back({instructions, "2"});
    }
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(Targets, Cpu, testing::ValuesIn(targets_of_this_machine()),
                         testing::PrintToStringParamName());

TEST(CpuOptions, RefusesBadValues) {
  for (const char* threads : {"0", "-1", "2x", "many", "99999999999"}) {
    EXPECT_NE(start_error({"auto", threads}).find("'threads' must be"), std::string::npos);
  }
  EXPECT_NE(start_error({"sse2", "1"}).find("sse2"), std::string::npos);
}

TEST(CpuOptions, RefusesTheInstructionsOfAnotherProcessor) {
  const std::string errors = start_error({"avx2", "1"}) + start_error({"neon", "1"});
  EXPECT_NE(errors.find("this processor does not have"), std::string::npos);
}

/// A convolution, attention, and matmuls whose operands both vary.
void build_mixed_model(Graph graph) {
  const Value x = graph.add_input("x", Type(DType::float32, {1, 4, unknown_dim, 40}));
  const Value image = graph.add("convolution", {x, graph.constant(noise({4, 4, 3, 3}, 1))},
                                {{"padding", "same_upper"}});
  const Value mixed = graph.add("attention", {image, x, x}, {{"scale", 0.1}});
  const Value gram = product(mixed, x, {{"transpose_a", true}});
  graph.add_output("y", product(product(x, gram * 0.1), x, {{"transpose_b", true}}));
}

TEST_P(Cpu, RunsOneModelFromSeveralThreadsWithSeveralShapes) {
  const Model model = runtime_.build(build_mixed_model);
  const Model plain = plain_runtime().build(build_mixed_model);
  const auto run_repeatedly = [&](std::int64_t height) {
    const Tensors inputs{{"x", noise({1, 4, height, 40}, 2)}};
    const Tensor expected = plain.run(inputs).at("y");
    for (int round = 0; round < 10; ++round) {
      EXPECT_TRUE(matches(model.run(inputs).at("y"), expected));
    }
  };
  std::vector<std::future<void>> callers;
  for (const std::int64_t height : {7, 7, 33, 50}) {
    callers.push_back(std::async(std::launch::async, run_repeatedly, height));
  }
  for (std::future<void>& caller : callers) {
    caller.get();
  }
}

}  // namespace
}  // namespace opdock::test
