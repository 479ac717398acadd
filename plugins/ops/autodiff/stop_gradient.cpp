// Cutting the backward pass.
#include <opdock/registration.hpp>

namespace opdock::ops {

OPDOCK_REGISTER(stop_gradient, registry) {
  registry.op("stop_gradient", "x itself, through which no gradient flows")
      .decompose([](const Decomposition& node) { return node.input(0).apply("identity"); })
      .zero_gradient()
      .annotate("surrogate_gradient", true);
}

}  // namespace opdock::ops
