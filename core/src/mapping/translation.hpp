// A mapping with its ops and adapters looked up. docs/mappings.md gives the meaning of each part.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "registry/registry.hpp"
#include "registry/yaml_node.hpp"

namespace opdock::core {

/// A literal is a source with only a default.
struct PropertySource {
  /// Whether the input's contents, and not only its shape, are read.
  bool reads_contents() const {
    return input && !shape_axis && (adapter == nullptr || adapter->raw.reads_shape == 0);
  }

  const PropertySpec* spec = nullptr;
  std::string attribute;
  std::optional<std::int64_t> input;
  std::optional<std::int64_t> shape_axis;
  const Adapter* adapter = nullptr;
  PropertySet adapter_parameters;
  Tensor default_value;
  bool required = false;
};

/// The first of these that is there: a step's output, a foreign input, an attribute, the constant.
/// With none of them it is an absent optional input.
struct InputSource {
  std::optional<std::size_t> step;
  std::size_t step_output = 0;
  std::optional<std::int64_t> input;
  std::string attribute;
  Tensor constant;
  /// Whether the input may be absent, if none of those is there.
  bool is_optional = true;
  /// For the attribute or constant; if unknown, that of the foreign input `like`.
  DType dtype = DType::unknown;
  std::int64_t like = 0;
};

struct TranslationStep {
  const Op* op = nullptr;
  /// If not given, the foreign inputs that no property reads.
  std::optional<std::vector<InputSource>> inputs;
  /// Those with no adapter come first.
  std::vector<PropertySource> properties;
  /// 0 for as many as the foreign node has.
  std::size_t output_count = 0;
};

struct Requirement {
  std::string attribute;
  std::vector<std::string> allowed;
};

/// An op that passes its first input on, if the shapes of the others fit.
struct ShapeCheck {
  const Op* op = nullptr;
  PropertySet properties;
};

struct Translation {
  std::vector<TranslationStep> steps;
  /// If empty, those of the last step.
  std::vector<InputSource> outputs;
  std::vector<std::string> ignored_attributes;
  std::vector<std::int64_t> ignored_inputs;
  std::vector<Requirement> requirements;
  std::optional<ShapeCheck> shape_check;
};

/// Errors name the file and line.
Translation read_translation(const YamlNode& entry, const Registry& registry);
Translation read_translation(const Mapping& mapping, const Registry& registry);
/// Fills in what the one step of a translation reads.
void describe_translation(const Translation& translation, Mapping& mapping);

}  // namespace opdock::core
