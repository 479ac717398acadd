#include "specializer.hpp"

#include <algorithm>

#include "compiler.hpp"

namespace opdock::core {
namespace {

/// Marks the inputs that `wanted` is computed from. False if all were marked already.
bool mark_sources(const Ir& graph, IrValue* wanted, std::vector<bool>& marked) {
  bool progress = false;
  for (const IrValue* source : graph.sources_of(wanted)) {
    if (source != nullptr && source->is_input && source->input_port < marked.size() &&
        !marked[source->input_port]) {
      marked[source->input_port] = true;
      progress = true;
    }
  }
  return progress;
}

}  // namespace

bool Specializer::depends_on_contents() {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(needs_.contents, true) > 0;
}

void Specializer::append_input(CacheKey& key, std::size_t index, const opdock_type* type) const {
  append_type(key, type, needs_.sizes);
  const bool contents = type != nullptr && needs_.has_contents(index);
  key.push_back(contents ? 1 : 0);
  if (contents && type->value == nullptr) {
    throw Deferred();
  }
  if (contents) {
    append_contents(key, TensorView(type->value));
  }
}

std::shared_ptr<const Program> Specializer::try_compile(InputTypes inputs, Needs& needs) const {
  Ir graph(context_, Ir::Kind::typed);
  IrValues values;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Type type = inputs[index] != nullptr ? Type(*inputs[index]) : Type();
    if (!needs.sizes) {
      type.shape = Shape::filled(type.shape.size(), unknown_dim);
    }
    IrValue* input = graph.add_input({"", type, {}});
    if (inputs[index] != nullptr && needs.has_contents(index)) {
      input = graph.add_constant(type.value.clone());
    }
    values.push_back(inputs[index] != nullptr ? input : nullptr);
  }
  try {
    for (IrValue* result : expansion_(graph, values)) {
      graph.add_output({}, result);
    }
  } catch (const Deferred&) {
    needs.contents.resize(inputs.size());
    const auto raises = [&](IrValue* wanted) {
      return mark_sources(graph, wanted, needs.contents);
    };
    require(!std::exchange(needs.sizes, true) || std::ranges::any_of(graph.wanted, raises),
            "its decomposition needs something that the inputs do not determine");
    return nullptr;
  }
  if (eager_ && !graph.wanted.empty()) {
    needs.contents.resize(inputs.size());
    const auto raises = [&](IrValue* wanted) {
      return wanted->is_input && mark_sources(graph, wanted, needs.contents);
    };
    if (!std::exchange(needs.sizes, true) || std::ranges::any_of(graph.wanted, raises)) {
      return nullptr;
    }
  }
  return compile(graph);
}

std::shared_ptr<const Program> Specializer::program_for(InputTypes inputs) {
  const std::lock_guard lock(mutex_);
  for (;;) {
    CacheKey key{needs_.sizes ? 1 : 0};
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      append_input(key, index, inputs[index]);
    }
    if (std::shared_ptr<const Program> found = programs_.find(key)) {
      return found;
    }
    if (std::shared_ptr<const Program> made = try_compile(inputs, needs_)) {
      return programs_.get(key, [&] { return made; });
    }
  }
}

std::shared_ptr<const Program> Specializer::program_for(InputTensors inputs) {
  {
    const std::lock_guard lock(mutex_);
    thread_local CacheKey key;
    key.assign(1, needs_.sizes ? 1 : 0);
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      const TensorView input(inputs[index]);
      const Type type = input ? type_of(input) : Type();
      const opdock_type raw = type.raw();
      append_input(key, index, input ? &raw : nullptr);
    }
    if (std::shared_ptr<const Program> found = programs_.find(key)) {
      return found;
    }
  }
  return program_for(ActualTypes(inputs).get());
}

}  // namespace opdock::core
