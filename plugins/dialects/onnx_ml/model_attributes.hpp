// The ops of ai.onnx.ml hold their weights in list attributes.
#pragma once

#include <initializer_list>
#include <opdock/plugin.hpp>
#include <string>

namespace opdock::dialects {

/// Defines onnx.NAME, whose properties are the attributes of ai.onnx.ml's NAME.
[[gnu::cold]] inline OpBuilder& ml_op(Registry& registry, const std::string& name,
                                      const char* summary) {
  return registry.op("onnx." + name, summary).from("onnx", "ai.onnx.ml::" + name);
}

/// Declares optional properties of one kind.
[[gnu::cold]] inline void declare(OpBuilder& op, PropertyKind kind,
                                  std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    op.property(name, kind);
  }
}

/// The length of a list property, which is 0 if it is not set.
inline std::int64_t length_of(const PropertyReader& properties, std::string_view name) {
  return properties.has(name) ? properties.property<TensorView>(name).size() : 0;
}

/// A list of numbers as a constant of this shape, in which one size may be -1.
[[gnu::noinline]] inline Value weights_of(const Decomposition& node, std::string_view name,
                                          DType dtype, Shape shape) {
  Tensor values = node.property<TensorView>(name).cast(dtype);
  if (auto* open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = values.size() / std::max<std::int64_t>(element_count(shape), 1);
  }
  require(element_count(shape) == values.size(), "'", name, "' has ", values.size(),
          " values, which do not fill shape ", shape);
  Tensor shaped(dtype, shape);
  shaped.copy_from(values);
  return node.graph().constant(shaped);
}

}  // namespace opdock::dialects
