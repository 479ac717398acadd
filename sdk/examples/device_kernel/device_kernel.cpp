// Two ops that bring their own GPU code, for CUDA and OpenCL alike. See docs/gpu.md.
#include <algorithm>
#include <opdock/plugin.hpp>

namespace {

void infer_difference(const opdock::Inference& node) {
  opdock::require(node.dtype(0) == opdock::DType::float32, "x must be float32");
  node.set_output(0, node.input(0).without_contents());
  opdock::require(!node.shape(0).empty(), "x must have an axis");
}

void run_difference(const opdock::Call& call) {
  const float* x = call.input(0).data<float>();
  float* y = call.output(0).data<float>();
  const auto lag = call.property<std::int64_t>("lag");
  const std::int64_t width = call.input(0).dim(-1);
  for (std::int64_t i = 0; i < call.output(0).size(); ++i) {
    y[i] = i % width < lag ? x[i] : x[i] - x[i - lag];
  }
}

}  // namespace

OPDOCK_PLUGIN("acme_gpu", "1.0.0", registry) {
  registry.op("acme.soft_clip", "limit * x / (limit + |x|)")
      .property("limit", 1.0)
      .elementwise([](auto x, auto limit) { return limit * x / (limit + std::max(x, -x)); })
      .annotate("gpu.formula", "x1 * x0 / (x1 + fabs(x0))");

  registry.op("acme.difference", "Each element less the one `lag` before it on the last axis")
      .property("lag", 1)
      .at_least(1)
      .infer(infer_difference)
      .kernel(run_difference)
      .annotate("gpu.kernel", R"(
        const int width = s.x0_shape[s.x0_rank - 1];
        y[i] = i % width < lag ? x0[i] : x0[i] - x0[i - lag];)");
}
