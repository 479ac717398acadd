// Reads a mapping from YAML or from a plugin.
#include "translation.hpp"

#include <algorithm>
#include <charconv>

namespace opdock::core {
namespace {

const PropertySpec& spec_of(const Op& op, std::string_view name) {
  return in_context([&] { return op.name; },
                    [&]() -> const PropertySpec& { return find_spec(op.specs, name); });
}

PropertySource same_named_attribute(const PropertySpec& spec) {
  PropertySource source;
  source.spec = &spec;
  source.attribute = spec.name;
  return source;
}

/// Adapters may read other properties, so those with no adapter are set first.
void finish_step(TranslationStep& step) {
  std::stable_partition(step.properties.begin(), step.properties.end(),
                        [](const PropertySource& source) { return source.adapter == nullptr; });
  for (const PropertySpec& spec : step.op->specs) {
    const auto count = std::ranges::count(step.properties, &spec, &PropertySource::spec);
    require(count <= 1, "property '", spec.name, "' of ", step.op->name, " has two sources");
    require(count == 1 || !spec.required, step.op->name, " needs property '", spec.name, "'");
  }
}

PropertySet read_adapter_parameters(const Adapter& adapter, const YamlNode& given) {
  PropertySet parameters(adapter.specs);
  const auto set = [&](const PropertySpec& spec, const YamlNode& node) {
    parameters.set(spec.name, node.value(spec));
  };
  if (given.is_map()) {
    for (const YamlNode& entry : given.entries()) {
      set(entry.here(
              [&]() -> const auto& { return find_spec(adapter.specs, entry.key(), "parameter"); }),
          entry);
    }
  } else if (given && adapter.specs.size() == 1) {
    set(adapter.specs.front(), given);
  } else {
    if (given.items().size() > adapter.specs.size()) {
      given.reject("adapter '", adapter.name, "' has ", adapter.specs.size(), " parameters");
    }
    for (std::size_t index = 0; index < given.items().size(); ++index) {
      set(adapter.specs[index], given.items()[index]);
    }
  }
  return parameters;
}

void read_adapter(const YamlNode& node, const Registry& registry, PropertySource& source) {
  if (node.is_map() && node.entries().size() != 1) {
    node.reject("'adapter' takes one name, with its parameters");
  }
  const std::string& name = node.is_map() ? node.entries().front().key() : node.text();
  source.adapter = node.here([&] { return &registry.adapters.at(name); });
  source.adapter_parameters =
      read_adapter_parameters(*source.adapter, node.is_map() ? node[name] : YamlNode());
  node.here([&] { source.adapter_parameters.check_complete(); });
}

PropertySource read_property(const YamlNode& node, const Op& op, const Registry& registry) {
  PropertySource source;
  source.spec = node.here([&] { return &spec_of(op, node.key()); });
  if (!node && source.spec->required) {
    node.reject("'", node.key(), "' needs a value");
  }
  if (!node.is_map()) {
    source.default_value = node ? node.value(*source.spec) : Tensor();
    return source;
  }
  node.allow_keys({"attribute", "input", "shape_axis", "adapter", "default", "required"});
  if (!node["input"] && (!node["attribute"] || node["shape_axis"])) {
    node.reject("'", node.key(), "' needs ", node["shape_axis"] ? "" : "'attribute' or ",
                "'input'");
  }
  source.attribute = node["attribute"] ? node["attribute"].text() : "";
  if (node["input"]) {
    source.input = node["input"].integer();
  }
  if (node["shape_axis"]) {
    source.shape_axis = node["shape_axis"].integer();
  }
  if (node["adapter"]) {
    read_adapter(node["adapter"], registry, source);
  }
  source.default_value = node["default"] ? node["default"].value(*source.spec) : Tensor();
  source.required = node["required"] && node["required"].boolean();
  return source;
}

class ExpansionReader {
 public:
  ExpansionReader(const Registry& registry, Translation& translation)
      : registry_(registry), translation_(translation) {}

  void read_step(const YamlNode& node, std::size_t output_count) {
    TranslationStep step;
    const YamlNode& target = node.required("to");
    const std::string& name = target.text();
    step.op = target.here([&] { return &registry_.ops.at(name); });
    step.output_count = output_count;
    if (node["inputs"]) {
      step.inputs = read_inputs(node["inputs"]);
    }
    for (const YamlNode& entry : node["properties"].entries()) {
      step.properties.push_back(read_property(entry, *step.op, registry_));
    }
    for (const YamlNode& item : node["attributes"].items()) {
      const std::string& attribute = item.text();
      step.properties.push_back(
          item.here([&] { return same_named_attribute(spec_of(*step.op, attribute)); }));
    }
    node.here([&] { finish_step(step); });
    step_names_.push_back(node["name"] ? node["name"].text() : "");
    if (node["name"] && std::ranges::count(step_names_, step_names_.back()) > 1) {
      node["name"].reject("two steps are named '", step_names_.back(), "'");
    }
    translation_.steps.push_back(std::move(step));
  }

  std::vector<InputSource> read_inputs(const YamlNode& list) const {
    std::vector<InputSource> sources;
    for (const YamlNode& item : list.items()) {
      sources.push_back(item.is_map() ? read_constant(item)
                                      : (item ? read_reference(item) : InputSource()));
    }
    return sources;
  }

 private:
  static InputSource read_constant(const YamlNode& node) {
    node.allow_keys({"value", "attribute", "input", "default", "required", "dtype", "like"});
    if (!node["value"] && !node["attribute"] && !node["input"]) {
      node.reject("this input needs 'value', 'attribute' or 'input'");
    }
    InputSource source;
    if (const YamlNode& constant = node["value"] ? node["value"] : node["default"]) {
      source.constant = constant.value(PropertyKind::tensor);
    }
    source.attribute = node["attribute"] ? node["attribute"].text() : "";
    if (node["input"]) {
      source.input = node["input"].integer();
    }
    if (node["dtype"]) {
      source.dtype = property_as<DType>(node["dtype"].value(PropertyKind::dtype));
    }
    source.is_optional = node["required"] ? !node["required"].boolean() : source.input.has_value();
    source.like = node["like"] ? node["like"].integer() : 0;
    return source;
  }

  InputSource read_reference(const YamlNode& node) const {
    const auto whole_number = [](std::string_view digits, auto& number) {
      const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
      return result.ec == std::errc() && result.ptr == digits.data() + digits.size();
    };
    InputSource source;
    std::string_view name = node.text();
    if (std::int64_t position = 0; whole_number(name, position)) {
      source.input = position;
      return source;
    }
    if (const std::size_t dot = name.rfind('.');
        dot != std::string_view::npos && whole_number(name.substr(dot + 1), source.step_output)) {
      name = name.substr(0, dot);
    }
    const auto found = std::ranges::find(step_names_, name);
    if (found == step_names_.end()) {
      node.reject("no earlier step is named '", name, "'", suggestion(name, step_names_));
    }
    source.step = static_cast<std::size_t>(found - step_names_.begin());
    if (source.step_output >= translation_.steps[*source.step].output_count) {
      node.reject("step '", name, "' has no output ", source.step_output, "; set its 'outputs'");
    }
    return source;
  }

  const Registry& registry_;
  Translation& translation_;
  std::vector<std::string> step_names_;
};

void read_expansion(const YamlNode& entry, ExpansionReader& reader, Translation& translation) {
  for (const char* key : {"to", "inputs", "properties", "attributes"}) {
    if (entry[key]) {
      entry[key].reject("with 'expand', '", key, "' belongs in a step");
    }
  }
  const std::span<const YamlNode> steps = entry["expand"].items();
  constexpr std::int64_t max_parts = 1000;
  if (steps.empty() || std::ssize(steps) > max_parts) {
    entry["expand"].reject("'expand' needs a step, and takes at most ", max_parts);
  }
  for (const YamlNode& step : steps) {
    step.allow_keys({"name", "to", "inputs", "properties", "attributes", "outputs"});
    step.required("inputs");
    const bool gives_results = &step == &steps.back() && !entry["outputs"];
    const std::int64_t count = step["outputs"] ? step["outputs"].integer() : 1;
    if (count < 1 || count > max_parts) {
      step["outputs"].reject("a step has at least one output, and at most ", max_parts);
    }
    reader.read_step(step, gives_results && !step["outputs"] ? 0 : static_cast<std::size_t>(count));
  }
  translation.outputs = reader.read_inputs(entry["outputs"]);
}

ShapeCheck read_shape_check(const YamlNode& node, const Registry& registry) {
  const Op* op = node.here([&] { return &registry.op_for("shapes"); });
  ShapeCheck check{op, PropertySet(op->specs)};
  const Tensor patterns = node.value(spec_of(*check.op, "shapes"));
  node.here([&] {
    check.properties.set("shapes", patterns);
    check.op->validate(check.properties);
  });
  return check;
}

}  // namespace

Translation read_translation(const YamlNode& entry, const Registry& registry) {
  Translation translation;
  ExpansionReader reader(registry, translation);
  if (entry["expand"]) {
    read_expansion(entry, reader, translation);
  } else if (entry["outputs"]) {
    entry["outputs"].reject("'outputs' needs 'expand'");
  } else {
    reader.read_step(entry, 0);
  }
  translation.ignored_attributes = entry["ignore"].texts();
  for (const YamlNode& item : entry["ignore_inputs"].items()) {
    translation.ignored_inputs.push_back(item.integer());
  }
  for (const YamlNode& requirement : entry["require"].entries()) {
    translation.requirements.push_back({requirement.key(), requirement.texts()});
  }
  if (entry["shapes"]) {
    translation.shape_check = read_shape_check(entry["shapes"], registry);
  }
  return translation;
}

Translation read_translation(const Mapping& mapping, const Registry& registry) {
  TranslationStep step;
  step.op = &registry.ops.at(mapping.to);
  for (const PropertyMapping& entry : mapping.properties) {
    PropertySource& source = step.properties.emplace_back();
    source.spec = &spec_of(*step.op, entry.property);
    source.attribute = entry.attribute;
    source.input = entry.input;
    source.shape_axis = entry.shape_axis;
    if (!entry.adapter.empty()) {
      source.adapter = &registry.adapters.at(entry.adapter);
      source.adapter_parameters =
          PropertySet(source.adapter->specs, detail::RawProperties(entry.adapter_parameters).get());
    }
    source.default_value =
        entry.fallback ? coerce_property(*source.spec, entry.fallback) : Tensor();
  }
  for (const PropertySpec& spec : step.op->specs) {
    if (std::ranges::count(step.properties, &spec, &PropertySource::spec) == 0) {
      step.properties.push_back(same_named_attribute(spec));
    }
  }
  finish_step(step);
  Translation translation;
  translation.steps.push_back(std::move(step));
  translation.ignored_attributes = mapping.ignored_attributes;
  return translation;
}

void describe_translation(const Translation& translation, Mapping& mapping) {
  for (const PropertySource& source : translation.steps.front().properties) {
    PropertyMapping entry{source.spec->name, source.attribute, source.input, source.shape_axis};
    if (source.adapter != nullptr) {
      entry.adapter = source.adapter->name;
      for (const auto& [name, value] :
           PropertyReader(source.adapter_parameters.raw()).properties()) {
        entry.adapter_parameters.push_back({name, value.clone()});
      }
    }
    entry.fallback = source.default_value ? source.default_value.clone() : Tensor();
    mapping.properties.push_back(std::move(entry));
  }
  mapping.ignored_attributes = translation.ignored_attributes;
}

}  // namespace opdock::core
