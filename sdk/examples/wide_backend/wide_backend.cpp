// A backend that claims matmuls of float32 matrices, and accumulates them in float64.
#include <cstdint>
#include <opdock/plugin.hpp>

namespace {

using opdock::DType;

bool is_float_matrix(opdock::Value value) {
  return value.dtype() == DType::float32 && value.rank() == 2;
}

bool is_plain_matmul(opdock::Node node) {
  return node.is("matmul") && is_float_matrix(node.input(0)) && is_float_matrix(node.input(1)) &&
         !node.property<bool>("transpose_a") && !node.property<bool>("transpose_b");
}

void run_matmul(const opdock::Call& call) {
  const float* a = call.input(0).data<float>();
  const float* b = call.input(1).data<float>();
  float* c = call.output(0).data<float>();
  const std::int64_t depth = call.input(1).dim(0);
  const std::int64_t columns = call.input(1).dim(1);
  call.threads().parallel_for(call.output(0).size(), 64, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const float* row = a + (index / columns * depth);
      const float* column = b + (index % columns);
      double sum = 0;
      for (std::int64_t step = 0; step < depth; ++step) {
        sum += static_cast<double>(row[step]) * column[step * columns];
      }
      c[index] = static_cast<float>(sum);
    }
  });
}

void claim_matmuls(opdock::Graph graph) {
  graph.for_each_node([&](opdock::Node node) {
    if (is_plain_matmul(node)) {
      opdock::Kernel kernel;
      kernel.run = run_matmul;
      graph.claim("matmul", kernel, node);
    }
  });
}

}  // namespace

OPDOCK_PLUGIN("acme_wide", "1.0.0", registry) {
  registry.backend("wide").start([](const opdock::PropertyReader& /*options*/) {
    opdock::Engine engine;
    engine.compile = claim_matmuls;
    return engine;
  });
}
