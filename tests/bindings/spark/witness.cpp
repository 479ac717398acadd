// Custom ops for the Spark tests: one that computes, and one that tells where and how it ran.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <opdock/plugin.hpp>

namespace {

using namespace opdock;

constexpr std::int64_t fact_count = 4;

void tell_facts(const Call& call) {
  // A Python worker's parent is the one daemon of its executor.
  const std::array<std::int64_t, fact_count> facts{getpid(), getppid(), call.threads().count(),
                                                   call.property<std::int64_t>("load")};
  auto* rows = call.output(0).data<std::int64_t>();
  for (std::int64_t row = 0; row < call.input(0).dim(0); ++row) {
    std::ranges::copy(facts, rows + (row * fact_count));
  }
}

}  // namespace

OPDOCK_PLUGIN("spark_witness", "1", registry) {
  registry.op("test.cube", "x^3")
      .elementwise([](auto x) { return x * x * x; })
      .from("onnx", "test::Cube");
  registry.op("test.witness", "For each row: the process, its parent, its threads, and `load`")
      .required_property("load", PropertyKind::integer)
      .infer([](const Inference& node) {
        node.set_output(0, DType::int64, {node.shape(0)[0], fact_count});
      })
      .kernel(tell_facts);
  // A mapping is applied once for each load of a model.
  registry.adapter("count_loads").adapt([](const Adaptation& /*given*/) {
    static std::atomic<std::int64_t> loads = 0;
    return Property(++loads);
  });
}
