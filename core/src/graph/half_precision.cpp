#include "half_precision.hpp"

#include <algorithm>
#include <opdock/plugin_info.hpp>
#include <optional>

#include "lowering.hpp"

namespace opdock::core {
namespace {

using DTypes = std::vector<DType>;

/// A larger constant stays narrow until a pass folds its cast.
constexpr std::int64_t max_elements_widened_at_once = 1 << 16;

bool is_half_value(const IrValue* value) { return value != nullptr && is_half(value->type->dtype); }

IrValue* add_cast(Ir& graph, IrValue* value, DType dtype) {
  const Op& op = graph.context().registry().op_for(Role::cast);
  PropertySet properties(op.specs);
  properties.set(op.specs.front().name, Property(dtype));
  const ExactDTypes exact(graph);
  return add_op(graph, op, std::move(properties), {value}, 1).front();
}

bool has_wide_form(const IrValue& value) {
  return value.wide != nullptr && !value.wide->removed && value.wide->type->dtype == DType::float32;
}

bool is_unrounded(const IrValue* value) { return value != nullptr && value->is_unrounded; }

bool is_stored_variable(const IrValue* value) {
  return is_half_value(value) && !value->is_unrounded && !value->type.value();
}

/// The dtypes that the expansion gives when nothing is widened. It may throw Deferred.
DTypes stored_dtypes(const Ir& graph, const Expansion& expansion, const IrValues& inputs) {
  Ir scratch(graph.context(), Ir::Kind::typed);
  scratch.widens_halves = false;
  scratch.expansion_depth = graph.expansion_depth;
  scratch.reserve_symbols_of(graph);
  IrValues copies;
  for (const IrValue* input : inputs) {
    IrValue*& copy = copies.emplace_back();
    if (input != nullptr && input->type.value()) {
      copy = scratch.add_constant(input->type.value());
    } else if (input != nullptr) {
      copy = scratch.add_input({});
      scratch.set_type(*copy, *input->type);
    }
  }
  DTypes dtypes;
  for (const IrValue* output : expansion(scratch, copies)) {
    dtypes.push_back(output->type->dtype);
  }
  return dtypes;
}

/// The dtype of every float among the values, or unknown if they differ.
DType common_float_dtype(const IrValues& values) {
  DType common = DType::unknown;
  for (const IrValue* value : values) {
    if (value != nullptr && is_float(value->type->dtype)) {
      if (common != DType::unknown && common != value->type->dtype) {
        return DType::unknown;
      }
      common = value->type->dtype;
    }
  }
  return common;
}

/// Nothing if the expansion refuses float32, or needs the contents of a large constant.
std::optional<IrValues> follow_widened(Ir& graph, const Expansion& expansion, IrValues inputs) {
  for (IrValue*& input : inputs) {
    input = widened(graph, input);
  }
  const std::size_t wanted = graph.wanted.size();
  try {
    return expansion(graph, inputs);
  } catch (const Deferred&) {
    graph.wanted.resize(wanted);
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Nothing unless each result has its stored dtype, or stands for it.
std::optional<IrValues> with_dtypes(Ir& graph, IrValues results, const DTypes& dtypes) {
  for (std::size_t index = 0; index < results.size(); ++index) {
    const DType computed = results[index]->type->dtype;
    if (computed == DType::float32 && is_half(dtypes[index])) {
      results[index] = add_unrounded(graph, results[index], dtypes[index]);
    } else if (computed != dtypes[index] || computed == DType::unknown || is_container(computed)) {
      return std::nullopt;
    }
  }
  return results;
}

/// For an op that takes no 16-bit floats: its float32 results stand for those of its inputs.
std::optional<IrValues> follow_only_widened(Ir& graph, const Expansion& expansion,
                                            const IrValues& inputs) {
  const DType half = common_float_dtype(inputs);
  const std::optional<IrValues> results =
      is_half(half) ? follow_widened(graph, expansion, inputs) : std::nullopt;
  if (!results) {
    return std::nullopt;
  }
  DTypes dtypes;
  for (const IrValue* result : *results) {
    dtypes.push_back(result->type->dtype == DType::float32 ? half : result->type->dtype);
  }
  return with_dtypes(graph, *results, dtypes);
}

std::optional<IrValues> try_in_float32(Ir& graph, const Expansion& expansion,
                                       const IrValues& inputs) {
  DTypes dtypes;
  try {
    dtypes = stored_dtypes(graph, expansion, inputs);
  } catch (const Deferred&) {
    return std::nullopt;
  } catch (const Error&) {
    return follow_only_widened(graph, expansion, inputs);
  }
  const std::optional<IrValues> results = follow_widened(graph, expansion, inputs);
  return results ? with_dtypes(graph, *results, dtypes) : std::nullopt;
}

bool names_half(const Operation& operation) {
  const std::span<const Tensor> values = operation.properties.values();
  for (std::size_t index = 0; index < values.size(); ++index) {
    const bool is_dtype = operation.op->specs[index].kind == PropertyKind::dtype;
    if (values[index] &&
        is_half(is_dtype ? property_as<DType>(values[index]) : values[index].dtype())) {
      return true;
    }
  }
  return false;
}

/// A subgraph and a sequence hold dtypes of their own, and a draw depends on its dtype.
bool takes_exact_dtypes(const Operation& operation, const IrValues& inputs) {
  const auto holds_graphs = [](const Tensor& value) {
    return value && (value.dtype() == DType::graph || is_container(value.dtype()));
  };
  const auto is_sequence = [](const IrValue* value) {
    return value != nullptr && is_container(value->type->dtype);
  };
  return (operation.kernel &&
          (operation.kernel->has(Trait::exact_dtypes) || operation.kernel->has(Trait::random))) ||
         std::ranges::any_of(operation.properties.values(), holds_graphs) ||
         std::ranges::any_of(inputs, is_sequence);
}

/// The annotation may name a property, and then holds only where that has its default.
bool moves_elements(const Operation& operation) {
  const Op& op = *operation.op;
  const auto found = std::ranges::find(op.annotations, "moves_elements", &NamedProperty::name);
  if (found == op.annotations.end() || found->value.dtype() != DType::string) {
    return found != op.annotations.end();
  }
  const PropertySpec& spec = find_spec(op.specs, found->value.string(0));
  const Tensor& value = operation.properties.values()[&spec - op.specs.data()];
  return value && spec.fallback
             ? property_text(spec.kind, value) == property_text(spec.kind, spec.fallback)
             : !value;
}

// A value crosses the boundary of a deferred node as two tensors: its elements, unrounded, and an
// empty tag. If the tag is a 16-bit float, that is the value's dtype.

void append_split(Ir& graph, IrValue* value, IrValues& pairs) {
  if (value != nullptr && value->tag != nullptr && !value->wide->removed && !value->tag->removed) {
    pairs.insert(pairs.end(), {value->wide, value->tag});
    return;
  }
  const bool is_wide = is_unrounded(value) && has_wide_form(*value);
  const Tensor tag(is_wide ? value->type->dtype : DType::boolean, {0});
  pairs.insert(pairs.end(), {is_wide ? value->wide : value, graph.add_constant(tag)});
}

IrValues split_values(Ir& graph, const IrValues& values) {
  IrValues pairs;
  for (IrValue* value : values) {
    append_split(graph, value, pairs);
  }
  return pairs;
}

IrValues joined_pairs(Ir& graph, const IrValues& pairs) {
  IrValues values;
  for (std::size_t index = 0; index < pairs.size(); index += 2) {
    IrValue* elements = pairs[index];
    IrValue* tag = pairs[index + 1];
    if (tag->type->dtype == DType::unknown) {
      IrValue* value = add_deferred(graph, joined_pairs, {elements, tag}, 1).front();
      value->wide = elements;
      value->tag = tag;
      values.push_back(value);
    } else {
      values.push_back(is_half_value(tag) ? add_unrounded(graph, elements, tag->type->dtype)
                                          : elements);
    }
  }
  return values;
}

}  // namespace

bool needs_widening(Ir& graph, const Operation& operation, const IrValues& inputs) {
  if (!graph.widens_halves) {
    return false;
  }
  const bool is_open = !have_dtypes(inputs);
  graph.has_halves = graph.has_halves || (is_open && names_half(operation));
  return graph.has_halves && (is_open || std::ranges::any_of(inputs, is_half_value)) &&
         !takes_exact_dtypes(operation, inputs);
}

Expansion in_float32(Expansion expansion) {
  return [expansion = std::move(expansion)](Ir& graph, const IrValues& inputs) {
    const std::optional<IrValues> results =
        graph.widens_halves && std::ranges::any_of(inputs, is_half_value)
            ? try_in_float32(graph, expansion, inputs)
            : std::nullopt;
    return results ? *results : expansion(graph, inputs);
  };
}

Expansion widening_expansion(const Operation& operation, Expansion expansion) {
  const Op& op = *operation.op;
  const bool computes = op.raw.role != OPDOCK_ROLE_CAST && !moves_elements(operation) &&
                        !(op.kernel && op.kernel->has(Trait::view));
  if (computes) {
    return in_float32(std::move(expansion));
  }
  if (!op.infers()) {
    return expansion;  // Each op of its decomposition decides for itself.
  }
  return [expansion = std::move(expansion)](Ir& graph, const IrValues& inputs) {
    if (std::ranges::none_of(inputs, is_unrounded)) {
      return expansion(graph, inputs);
    }
    IrValues results = in_float32(expansion)(graph, inputs);
    if (std::ranges::none_of(inputs, is_stored_variable)) {
      return results;
    }
    // The stored form of a KV cache with one more token is cheaper to join than to cast.
    IrValues stored = expansion(graph, inputs);
    for (std::size_t index = 0; index < stored.size(); ++index) {
      stored[index]->wide = results[index]->wide;
      stored[index]->is_unrounded = results[index]->is_unrounded;
    }
    return stored;
  };
}

void bypass_storage_cast(Ir& graph, const Op& op, IrValue* source, IrValue* result) {
  const DType from = source->type->dtype;
  if (graph.widens_halves && is_half_value(result) && is_convertible(from) && !is_half(from) &&
      op.has_annotation("storage_cast")) {
    result->wide = from == DType::float32 ? source : add_cast(graph, source, DType::float32);
  }
}

IrValue* widened(Ir& graph, IrValue* value) {
  if (!is_half_value(value)) {
    return value;
  }
  if (!has_wide_form(*value)) {
    const Tensor& constant = value->type.value();
    value->wide = constant && constant.size() <= max_elements_widened_at_once
                      ? graph.add_constant(constant.cast(DType::float32))
                      : add_cast(graph, value, DType::float32);
  }
  return value->wide;
}

IrValue* add_unrounded(Ir& graph, IrValue* wide, DType dtype) {
  IrValue* value = add_cast(graph, wide, dtype);
  value->wide = wide;
  value->is_unrounded = true;
  return value;
}

IrValues add_deferred_unrounded(Ir& graph, const Expansion& expansion, const IrValues& inputs,
                                std::size_t output_count) {
  const Expansion on_pairs = [expansion](Ir& inner, const IrValues& pairs) {
    return split_values(inner, expansion(inner, joined_pairs(inner, pairs)));
  };
  return joined_pairs(graph,
                      add_deferred(graph, on_pairs, split_values(graph, inputs), 2 * output_count));
}

}  // namespace opdock::core
