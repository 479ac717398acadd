// The four roles, and ops with every kind of gradient. It builds on mock_ops.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <opdock/plugin.hpp>

namespace {

using namespace opdock;
using Float32 = Types<float>;

Value times(Value x, Value y) { return x.graph().add("mock.product", {x, y}); }
Value tenfold(Value x) { return times(x, x.like(10)); }

void add_roles(Registry& registry) {
  registry.op("mock.sum", "x + y")
      .role(Role::gradient_sum)
      .elementwise<Float32>([](float x, float y) { return x + y; })
      .gradient([](const Backward& node) { return Values{node.grad(0), node.grad(0)}; });
  registry.op("mock.zero", "0")
      .role(Role::gradient_zero)
      .elementwise<Float32>([](float /*x*/) { return 0.0F; })
      .zero_gradient();
  registry.op("mock.one", "1")
      .role(Role::gradient_one)
      .elementwise<Float32>([](float /*x*/) { return 1.0F; })
      .zero_gradient();
  registry.op("mock.fit", "g, summed if x is one number")
      .role(Role::gradient_fit)
      .inputs({"g", "x"})
      .decompose([](const Decomposition& node) {
        const Value gradient = node.input(0);
        return node.input(1).rank() < gradient.rank() ? gradient.apply("mock.total") : gradient;
      });
  registry.op("mock.total", "the sum of the elements")
      .infer([](const Inference& inference) { inference.set_output(0, DType::float32, {}); })
      .kernel([](const Call& call) {
        const std::span<float> x = call.input(0).values<float>();
        *call.output(0).data<float>() = std::accumulate(x.begin(), x.end(), 0.0F);
      })
      .gradient([](const Backward& node) {
        return times(node.input(0).apply("mock.one"), node.grad(0));
      });
}

void add_rules(Registry& registry) {
  registry.op("mock.product", "x * y")
      .elementwise<Float32>([](float x, float y) { return x * y; })
      .gradient([](const Backward& node) {
        return Values{times(node.grad(0), node.input(1)), times(node.grad(0), node.input(0))};
      });
  registry.op("mock.square", "x^2, with no rule")
      .infer([](const Inference& inference) { inference.set_output(0, inference.input(0)); })
      .decompose([](const Decomposition& node) { return times(node.input(0), node.input(0)); });
  registry.op("mock.exaggerate", "x, with a rule that overrides its decomposition")
      .decompose([](const Decomposition& node) { return node.input(0); })
      .gradient([](const Backward& node) { return tenfold(node.grad(0)); });
  registry.op("mock.stop", "x, with no gradient")
      .decompose([](const Decomposition& node) { return node.input(0); })
      .zero_gradient();
  registry.op("mock.repeated_product", "x^(1 + n), decomposed once n is known")
      .inputs({"x", "n"})
      .decompose([](const Decomposition& node) {
        Value result = node.input(0);
        for (auto left = node.input(1).constant().scalar<std::int64_t>(); left > 0; --left) {
          result = times(result, node.input(0));
        }
        return result;
      });
  registry.op("mock.forgetful", "x + y, whose rule leaves y out")
      .elementwise<Float32>([](float x, float y) { return x + y; })
      .gradient([](const Backward& node) { return node.grad(0); });
  registry.op("mock.misshapen", "x, whose rule gives one number")
      .decompose([](const Decomposition& node) { return node.input(0); })
      .gradient([](const Backward& node) { return node.grad(0).apply("mock.total"); });
}

OpBuilder& add_conversion(Registry& registry, const char* name, DType to) {
  return registry.op(name, "x in another dtype")
      .infer([to](const Inference& inference) { infer_broadcast(inference, to); })
      .map([](const Tile& tile) {
        convert(tile.input(0), tile.input_dtype(0), tile.output(), tile.output_dtype(),
                tile.count());
      });
}

}  // namespace

OPDOCK_PLUGIN("mock_gradients", "1", registry) {
  add_roles(registry);
  add_rules(registry);
  add_conversion(registry, "mock.encode", DType::int32);
  add_conversion(registry, "mock.classify", DType::int32).zero_gradient();
  add_conversion(registry, "mock.decode", DType::float32).zero_gradient();
}
