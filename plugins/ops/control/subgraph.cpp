#include "subgraph.hpp"

#include <algorithm>
#include <utility>

#include "sparse_gradients.hpp"
#include "split_and_join.hpp"

namespace opdock::ops {
namespace {

/// A subgraph with more inputs than this is likely a whole network, with its weights and caches.
constexpr std::size_t many_inputs = 32;

/// The join of two types: `known` without what `other` contradicts. It only loses information, so a
/// fixed-point iteration ends.
Type join_types(const Type& known, const Type& other) {
  // The frameworks require one dtype of both, except that a loop may unwrap an optional.
  const bool agree = known.dtype == other.dtype ||
                     (other.dtype == DType::unknown && known.dtype != DType::optional);
  if (!agree) {
    return {};
  }
  require(known.item_dtype == other.item_dtype || known.item_dtype == DType::unknown ||
              other.item_dtype == DType::unknown,
          "a ", known.dtype, " holds ", known.item_dtype, " on one path and ", other.item_dtype,
          " on another");
  Type result(known.dtype);
  result.item_dtype = known.item_dtype;
  if (known.ranked && other.ranked && known.shape.size() == other.shape.size()) {
    result.ranked = true;
    for (std::size_t axis = 0; axis < known.shape.size(); ++axis) {
      result.shape.push_back(known.shape[axis] == other.shape[axis] ? known.shape[axis]
                                                                    : unknown_dim);
    }
  }
  return result;
}

}  // namespace

OpBuilder& with_body(OpBuilder& op) {
  return op.outputs(1, OpBuilder::any_number)
      .required_property("body", PropertyKind::graph)
      .property("captures", 0)
      .at_least(0);
}

std::size_t own_input_count(const PropertyReader& node, std::size_t input_count) {
  const auto captures = static_cast<std::size_t>(node.property<std::int64_t>("captures"));
  require(captures <= input_count, "it has ", captures, " captures, but ", input_count, " inputs");
  return input_count - captures;
}

Shape entry_for_each(const PropertyReader& node, const char* name, std::size_t count) {
  Shape entries = node.property_or(name, Shape::filled(count, 0));
  require(entries.size() == count, "'", name, "' has ", entries.size(), " entries, not ", count);
  return entries;
}

Type sequence_type(DType item_dtype, std::int64_t length) {
  Type type(DType::sequence, {length});
  type.item_dtype = item_dtype;
  return type;
}

std::vector<TensorView> inputs_from(const Call& call, std::size_t first) {
  std::vector<TensorView> inputs;
  for (std::size_t index = first; index < call.input_count(); ++index) {
    inputs.push_back(call.input(index));
  }
  return inputs;
}

bool holds(TensorView condition) {
  if (condition.dtype() != DType::boolean || condition.size() != 1) {
    fail("a condition must be one bool, but is ", condition.dtype(), condition.shape());
  }
  return *condition.data_as<std::uint8_t>() != 0;
}

bool has_all_contents(const Inference& node) {
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    if (node.has_input(index) && !node.input(index).value) {
      return false;
    }
  }
  return true;
}

TypeList input_types_from(const Inference& node, std::size_t first, bool exact) {
  TypeList types;
  for (std::size_t index = first; index < node.input_count(); ++index) {
    // A subgraph numbers its own symbols, and avoids only those of its inputs' shapes.
    types.emplace_back(node.input(index)).elements.clear();
  }
  const bool running = has_all_contents(node);
  const bool planning_large_graph =
      types.size() > many_inputs && std::ranges::all_of(types, &Type::is_concrete);
  for (Type& type : types) {
    if (!exact && (running || (planning_large_graph && !type.value))) {
      type.value = {};
      type.shape = Shape::filled(type.shape.size(), unknown_dim);
    }
  }
  return types;
}

Type either_type(const Type& first, const Type& second) {
  Type result =
      first.dtype == DType::unknown ? join_types(second, first) : join_types(first, second);
  if (result.item_dtype == DType::unknown && result.dtype == second.dtype) {
    result.item_dtype = second.item_dtype;
  }
  return result;
}

TypeList infer_iterations(const Inference& node, TypeList inputs, std::size_t first,
                          std::size_t count, std::size_t output_count) {
  const std::span<Type> carried(inputs.data() + first, count);
  for (Type& type : carried) {
    type = type.without_contents();
  }
  TypeList outputs;
  for (bool changed = true; changed;) {
    changed = false;
    outputs = node.infer_graph(node.property<TensorView>("body"), inputs, output_count);
    for (std::size_t index = 0; index < count; ++index) {
      const Type before = std::exchange(carried[index], join_types(carried[index], outputs[index]));
      const Type& after = carried[index];
      changed |= before.dtype != after.dtype || before.ranked != after.ranked ||
                 before.shape != after.shape;
    }
  }
  for (std::size_t index = 0; index < count; ++index) {
    outputs[index] = carried[index].dtype == DType::unknown
                         ? Type()
                         : either_type(carried[index], outputs[index]);
  }
  return outputs;
}

Type collected_type(const Inference& node, const Type& item, const Collection& collection,
                    std::int64_t count) {
  if (collection.is_sequence) {
    return sequence_type(item.dtype, count);
  }
  Type stack(item.dtype);
  if (item.ranked) {
    stack = Type(item.dtype, item.shape);
    stack.shape.insert(normalize_axis(collection.axis, item.shape.size() + 1), count);
  }
  if (count != 0 || !has_all_contents(node)) {
    return stack;
  }
  require(item.dtype != DType::unknown,
          "it runs no iteration, and the dtype of an output cannot be inferred from its body");
  for (std::int64_t& dim : stack.shape) {
    dim = std::max<std::int64_t>(dim, 0);
  }
  return item.ranked ? stack : Type(item.dtype, {0});
}

void give_sequence(const Call& call, const std::vector<Tensor>& items, std::size_t output) {
  const TensorView sequence = call.allocate(output, DType::sequence, {std::ssize(items)});
  for (std::int64_t index = 0; index < std::ssize(items); ++index) {
    sequence.set_item(index, items[index]);
  }
}

Iterations::Iterations(const Call& call, std::vector<TensorView> arguments, std::size_t first,
                       std::size_t carried, std::size_t collected)
    : call_(call),
      body_(call.property<TensorView>("body")),
      arguments_(std::move(arguments)),
      first_(first),
      collected_(collected) {
  // A constant passed on as it is would have the body compiled apart for the first iteration.
  for (std::size_t index = first; index < first + carried; ++index) {
    arguments_[index] = carried_.emplace_back(arguments_[index].clone());
  }
}

void Iterations::use_sparse_body(TensorView body) {
  body_ = body;
  is_own_.assign(carried_.size(), true);
}

void Iterations::carry(std::size_t index, Tensor result) {
  Tensor& state = carried_[index];
  if (is_own_.empty()) {
    state = std::move(result);
  } else if (result.dtype() == DType::sequence && is_float(state.dtype())) {
    if (!is_own_[index]) {
      state = state.clone();
    }
    is_own_[index] = true;
    add_terms(state, result);
  } else {
    is_own_[index] = false;
    state = std::move(result);
  }
}

void Iterations::run() {
  std::vector<Tensor> results =
      call_.run_graph(body_, arguments_, carried_.size() + collected_.size());
  for (std::size_t index = 0; index < carried_.size(); ++index) {
    carry(index, std::move(results[index]));
    arguments_[first_ + index] = carried_[index];
  }
  for (std::size_t index = 0; index < collected_.size(); ++index) {
    collected_[index].push_back(std::move(results[carried_.size() + index]));
  }
}

void Iterations::give(std::size_t index, std::size_t output, const Collection& collection) {
  std::vector<Tensor> items = std::move(collected_[index]);
  if (collection.reversed) {
    std::reverse(items.begin(), items.end());
  }
  if (collection.is_sequence) {
    give_sequence(call_, items, output);
  } else if (!items.empty()) {
    join_into_output(call_, output, items, collection.axis, true);
  }
}

}  // namespace opdock::ops
