#include "property_resolution.hpp"

#include "memory/storage.hpp"

namespace opdock::core {
namespace {

[[noreturn]] void defer_for(IrValue* value) {
  value->graph->wanted.push_back(value);
  throw Deferred();
}

Tensor adapt(const PropertySource& source, TensorView value, const PropertySet& properties) {
  const Adapter& adapter = *source.adapter;
  const opdock_adaptation adaptation{sizeof(adaptation), value.raw(),
                                     source.adapter_parameters.raw(), properties.raw()};
  Tensor result = Tensor::adopt(adapter.raw.adapt(adapter.raw.state, &adaptation));
  in_context([&] { return "adapter " + adapter.name; },
             [&] { check_plugin(result ? OPDOCK_OK : OPDOCK_FAILED); });
  const PropertyKind kind = source.spec->kind;
  if (result.dtype() == DType::string && result.rank() == 0 && kind != PropertyKind::string) {
    return parse_property(*source.spec, result.string(0));
  }
  return result;
}

bool is_scalar_kind(PropertyKind kind) { return kind <= PropertyKind::dtype; }

Tensor read_attribute(const PropertySource& source, TensorView value,
                      const PropertySet& properties) {
  if (source.adapter == nullptr) {
    return Tensor(value);
  }
  return adapt(source, source.adapter->raw.reads_shape != 0 ? Property(value.dims()) : value,
               properties);
}

Tensor read_input(const PropertySource& source, IrValue* input, const PropertySet& properties) {
  const Type& type = *input->type;
  if (source.reads_contents() ? !type.value : !type.ranked) {
    defer_for(input);
  }
  if (source.reads_contents() && source.adapter != nullptr) {
    return adapt(source, type.value, properties);
  }
  if (source.reads_contents()) {
    if (!is_scalar_kind(source.spec->kind) || type.value.size() <= 1) {
      return input->type.value();
    }
    return Tensor::wrap(type.dtype, {}, type.value.bytes()).clone();
  }
  const bool from_adapter = source.adapter != nullptr && source.adapter->raw.reads_shape != 0;
  Tensor sizes = from_adapter
                     ? adapt(source, Property(type.shape), properties)
                     : Property(type.shape[normalize_axis(*source.shape_axis, type.shape.size())]);
  if (sizes.dtype() == DType::int64 && !is_known(type.shape) &&
      !is_known(sizes.values<std::int64_t>())) {
    defer_for(input);
  }
  return source.adapter == nullptr || from_adapter ? sizes : adapt(source, sizes, properties);
}

std::string source_title(const PropertySource& source, bool from_attribute) {
  return from_attribute || !source.input ? message("attribute '", source.attribute, "'")
                                         : message("input ", *source.input);
}

}  // namespace

TensorView find_attribute(const Properties& attributes, std::string_view name) {
  for (const NamedProperty& attribute : attributes) {
    if (attribute.name == name) {
      return TensorView(attribute.value.raw());
    }
  }
  return {};
}

IrValue* input_at(const IrValues& inputs, std::int64_t position) {
  const std::int64_t index = position < 0 ? position + std::ssize(inputs) : position;
  return index >= 0 && index < std::ssize(inputs) ? inputs[static_cast<std::size_t>(index)]
                                                  : nullptr;
}

PropertySet resolve_properties(const TranslationStep& step, const Properties& attributes,
                               const IrValues& sources, bool skip_inputs) {
  PropertySet properties(step.op->specs);
  bool skipped = false;
  for (std::size_t index = 0; index < step.properties.size(); ++index) {
    const PropertySource& source = step.properties[index];
    const TensorView attribute = find_attribute(attributes, source.attribute);
    const auto title = [&] { return source_title(source, static_cast<bool>(attribute)); };
    const auto set = [&](TensorView value) {
      // The framework may well have more choices than the op.
      with_error_code(
          source.spec->choices.empty() ? ErrorCode::unspecified : ErrorCode::unsupported,
          [&] { properties.set(source.spec->name, value); });
    };
    if (attribute && skipped && source.adapter != nullptr) {
      continue;
    }
    if (attribute) {
      // An attribute is the model's, even if it is read during a run.
      with_error_code(ErrorCode::invalid_model, [&] {
        in_context(title, [&] { set(read_attribute(source, attribute, properties)); });
      });
    } else if (sources[index] == nullptr) {
      if (source.required || (source.spec->required && !source.default_value)) {
        fail(ErrorCode::invalid_model, title(), " is required, but is missing");
      }
      set(source.default_value);
    } else if (skip_inputs) {
      skipped = true;
    } else {
      in_context(title, [&] { set(read_input(source, sources[index], properties)); });
    }
  }
  return properties;
}

}  // namespace opdock::core
