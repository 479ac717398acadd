#include "specializer.hpp"

#include <algorithm>
#include <cstring>

#include "compiler.hpp"

namespace opdock::core {
namespace {

void append_bytes(CacheKey& key, const void* bytes, std::size_t count) {
  const std::size_t start = key.size() + 1;
  key.push_back(static_cast<std::int64_t>(count));
  key.resize(start + ((count + sizeof(std::int64_t) - 1) / sizeof(std::int64_t)));
  if (count > 0) {
    std::memcpy(&key[start], bytes, count);
  }
}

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

void append_contents(CacheKey& key, TensorView tensor) {
  if (tensor.dtype() == DType::string) {
    for (const opdock_string& text : tensor.values<opdock_string>()) {
      append_bytes(key, text.data, text.size);
    }
  } else if (is_container(tensor.dtype())) {
    for (std::int64_t index = 0; index < tensor.size(); ++index) {
      const Type type = type_of(tensor.item(index));
      const opdock_type raw = type.raw();
      append_type(key, &raw, true);
      append_contents(key, tensor.item(index));
    }
  } else {
    append_bytes(key, tensor.bytes(), tensor.byte_size());
  }
}

bool Specializer::depends_on_contents() {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(needs_.contents, true) > 0;
}

CacheKey Specializer::key_for(InputTypes inputs, const Needs& needs) {
  CacheKey key{needs.sizes ? 1 : 0};
  key.reserve(8 * inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    append_type(key, inputs[index], needs.sizes);
    const bool contents = inputs[index] != nullptr && needs.has_contents(index);
    key.push_back(contents ? 1 : 0);
    if (contents && inputs[index]->value == nullptr) {
      throw Deferred();
    }
    if (contents) {
      append_contents(key, TensorView(inputs[index]->value));
    }
  }
  return key;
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
    const CacheKey key = key_for(inputs, needs_);
    if (std::shared_ptr<const Program> found = programs_.find(key)) {
      return found;
    }
    if (std::shared_ptr<const Program> made = try_compile(inputs, needs_)) {
      return programs_.get(key, [&] { return made; });
    }
  }
}

}  // namespace opdock::core
