// Ops that validate inputs at run time. An assertion gives a token, which `guarded` ties to a
// result so that dead code elimination keeps it.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "shape_patterns.hpp"

namespace opdock::ops {
namespace {

using CheckedTypes = std::vector<std::optional<Type>>;

std::string_view patterns_of(const PropertyReader& properties) {
  return properties.property<std::string_view>("shapes");
}

/// The assertion reads only sizes, so it keeps no tensor from being freed or fused away.
Value decompose_shape_check(const Decomposition& node) {
  Values checked = node.inputs();
  checked.erase(checked.begin());
  CheckedTypes types;
  for (Value& value : checked) {
    value = value && !is_container(value.dtype()) ? value : Value();
    types.push_back(value ? std::optional(value.type()) : std::nullopt);
  }
  if (surely_fit(patterns_of(node), types)) {
    return node.input(0);
  }
  for (Value& value : checked) {
    value = value ? value.apply("shape_of") : value;
  }
  return node.add("guarded",
                  {node.input(0), node.add("assert_shapes", checked, node.properties())});
}

Type type_with_sizes(const Type& list) {
  require(list.dtype == DType::int64, "a shape must be int64, but is ", list);
  auto sizes = list.value ? list.value.to_vector<std::int64_t>() : list.partial_elements();
  if (!sizes) {
    return list.dtype;
  }
  std::ranges::transform(*sizes, sizes->begin(), dim_of_element);
  return {list.dtype, *sizes};
}

void infer_shape_assertion(const Inference& node) {
  CheckedTypes types;
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    types.push_back(node.has_input(index) ? std::optional(type_with_sizes(node.input(index)))
                                          : std::nullopt);
  }
  surely_fit(patterns_of(node), types);
  node.set_output(0, DType::boolean, {});
}

void run_shape_assertion(const Call& call) {
  CheckedTypes types(call.input_count());
  for (std::size_t index = 0; index < types.size(); ++index) {
    if (call.has_input(index)) {
      types[index] = Type(DType::int64, Dims(call.input(index).values<std::int64_t>()));
    }
  }
  surely_fit(patterns_of(call), types);
  *call.output(0).data<bool>() = true;
}

void run_assertion(const Call& call) {
  const auto* conditions = call.input(0).data_as<std::uint8_t>();
  require(std::count(conditions, conditions + call.input(0).size(), 0) == 0,
          call.property<std::string_view>("message"));
  *call.output(0).data<bool>() = true;
}

[[gnu::cold]] OpBuilder& with_patterns(OpBuilder& op) {
  return op.required_property("shapes", PropertyKind::string)
      .validate([](const PropertyReader& properties) { surely_fit(patterns_of(properties), {}); });
}

void infer_ensured_shape(const Inference& node) {
  Type output = node.input(0);
  output.value = {};
  if (node.has("shape")) {
    Shape wanted = node.property<Shape>("shape");
    for (std::int64_t& dim : wanted) {
      dim = std::max(dim, unknown_dim);
    }
    output.shape = output.ranked ? output.shape : wanted;
    output.ranked = true;
    require(std::ranges::equal(output.shape, wanted, may_equal), "expected shape ", wanted,
            ", but got ", output.shape);
    std::ranges::transform(output.shape, wanted, output.shape.begin(), better_known);
  }
  node.set_output(0, output);
}

void infer_not_negative(const Inference& node) {
  require_dtype(node.dtype(0), Integers::contains);
  Type output = node.input(0);
  output.value = {};
  // Known contents would let the host skip the kernel, so they are dropped if one is negative.
  if (std::ranges::any_of(output.elements,
                          [](std::int64_t entry) { return entry < 0 && !is_symbolic(entry); })) {
    output.elements.clear();
  }
  node.set_output(0, output);
}

void run_not_negative(const Call& call) {
  const TensorView x = call.input(0);
  if (is_signed_integer(x.dtype())) {
    const auto what = call.property<std::string_view>("what");
    for_each_element<std::int64_t>(x, [&](std::int64_t entry) {
      require(entry >= 0, what, " cannot be negative, but one is ", entry);
    });
  }
  call.output(0).copy_from(x);
}

}  // namespace

OPDOCK_REGISTER(checks, registry) {
  with_patterns(registry.op("check_shapes", "x itself, if the other inputs' shapes fit patterns"))
      .inputs({"x", "checked?..."})
      .annotate("mapping_key", "shapes")
      .decompose(decompose_shape_check);
  with_patterns(registry.op("assert_shapes", "True; fails unless lists of sizes fit patterns"))
      .internal()
      .inputs({"sizes?..."})
      .infer(infer_shape_assertion)
      .kernel(run_shape_assertion);
  registry.op("assert_all", "True; fails with the message unless every bool of x is true")
      .internal()
      .property("message", "check failed")
      .infer([](const Inference& node) {
        require(node.dtype(0) == DType::boolean, "expected bools, but got ", node.input(0));
        node.set_output(0, DType::boolean, {});
      })
      .kernel(run_assertion);
  registry.op("guarded", "x itself, in a run that also makes the assertions that give the tokens")
      .internal()
      .inputs({"x", "tokens..."})
      .trait(Trait::view)
      .infer([](const Inference& node) { node.set_output(0, node.input(0)); })
      .gradient([](const Backward& node) {
        Values gradients(node.input_count());
        gradients.front() = node.grad(0);
        return gradients;
      });
  registry.op("ensure_shape", "x itself, if it has this shape; -1 stands for any size")
      .property("shape", PropertyKind::integers)
      .trait(Trait::view)
      .trait(Trait::infers_contents)
      .infer(infer_ensured_shape)
      .gradient(identity_gradient);
  registry.op("check_not_negative", "x itself; fails, naming `what`, if an integer is negative")
      .internal()
      .property("what", "an index")
      .trait(Trait::infers_contents)
      .infer(infer_not_negative)
      .kernel(run_not_negative);
}

}  // namespace opdock::ops
