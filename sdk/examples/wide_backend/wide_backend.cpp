// A backend that claims products of float32 matrices, and sums them in float64.
#include <cstdint>
#include <opdock/plugin.hpp>

namespace {

using opdock::DType;

bool is_float_matrix(opdock::Value value) {
  return value.dtype() == DType::float32 && value.rank() == 2;
}

bool is_plain_product(opdock::Node node) {
  return node.is("matmul") && is_float_matrix(node.input(0)) && is_float_matrix(node.input(1)) &&
         !node.property<bool>("transpose_a") && !node.property<bool>("transpose_b");
}

// A compiled node replaces the op's checks too, and sizes may be unknown until the run.
void infer_product(const opdock::Inference& node) {
  const opdock::Shape a = node.shape(0);
  const opdock::Shape b = node.shape(1);
  opdock::require(opdock::may_equal(a[1], b[0]), "cannot multiply shapes ", a, " and ", b);
  node.set_output(0, DType::float32, {a[0], b[1]});
}

void run_product(const opdock::Call& call) {
  const float* a = call.input(0).data<float>();
  const float* b = call.input(1).data<float>();
  float* product = call.output(0).data<float>();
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
      product[index] = static_cast<float>(sum);
    }
  });
}

void claim_products(opdock::Graph graph) {
  graph.for_each_node([&](opdock::Node node) {
    if (is_plain_product(node)) {
      opdock::Kernel kernel;
      kernel.infer = infer_product;
      kernel.run = run_product;
      const opdock::Values outputs = graph.add_compiled("product", kernel, node.inputs(), node);
      opdock::Graph::replace(node.output(), outputs[0]);
    }
  });
}

}  // namespace

OPDOCK_PLUGIN("acme_wide", "1.0.0", registry) {
  registry.backend("wide").start([](const opdock::PropertyReader& /*options*/) {
    opdock::Engine engine;
    engine.compile = claim_products;
    return engine;
  });
}
