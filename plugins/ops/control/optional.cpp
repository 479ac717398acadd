// Optionals, which hold a tensor, a sequence or nothing. A plain value counts as one that is held.
#include <opdock/registration.hpp>

#include "typed_gradient.hpp"

namespace opdock::ops {
namespace {

void infer_optional_of(const Inference& node) {
  Type type(DType::optional, {node.has_input(0) ? 1 : 0});
  type.item_dtype = node.has_input(0) ? node.dtype(0) : DType::unknown;
  node.set_output(0, type);
}

bool has_optional_value(const Call& call) {
  return call.has_input(0) &&
         (call.input(0).dtype() != DType::optional || call.input(0).size() > 0);
}

void infer_optional_value(const Inference& node) {
  const Type type = node.input(0);
  node.set_output(0,
                  type.dtype == DType::optional ? Type(type.item_dtype) : type.without_contents());
}

void run_optional_value(const Call& call) {
  require(has_optional_value(call), "the optional is empty");
  const TensorView x = call.input(0);
  call.set_output(0, x.dtype() == DType::optional ? x.item(0) : x);
}

}  // namespace

OPDOCK_REGISTER(optional, registry) {
  registry.op("optional_of", "An optional that holds x, or nothing if x is absent")
      .inputs({"x?"})
      .infer(infer_optional_of)
      .kernel([](const Call& call) {
        if (call.has_input(0)) {
          call.output(0).set_item(0, call.input(0));
        }
      })
      .gradient([](const Backward& node) {
        return typed_like(node.grad(0).apply("optional_value"), node.input(0));
      });
  registry.op("optional_has_value", "False if x is absent or an empty optional")
      .inputs({"x?"})
      .infer([](const Inference& node) { node.set_output(0, DType::boolean, {}); })
      .kernel([](const Call& call) { *call.output(0).data<bool>() = has_optional_value(call); })
      .zero_gradient();
  registry.op("optional_value", "What an optional holds, or x itself if it is no optional")
      .infer(infer_optional_value)
      .kernel(run_optional_value)
      .gradient([](const Backward& node) {
        const Value gradient = node.grad(0);
        return node.input(0).dtype() == DType::optional ? gradient.apply("optional_of") : gradient;
      });
}

}  // namespace opdock::ops
