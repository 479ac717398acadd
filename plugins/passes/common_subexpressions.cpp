// Common subexpression elimination (CSE): merges nodes that compute the same thing from the same
// inputs.
#include <optional>
#include <string>
#include <unordered_map>

#include "passes.hpp"

namespace opdock::passes {
namespace {

template <class T>
void append_bits(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

/// False if the tensor is too large, or of a kind, to be worth comparing.
bool append_tensor(std::string& key, TensorView tensor) {
  constexpr std::int64_t largest = 64;
  if (tensor.size() > largest ||
      !(is_convertible(tensor.dtype()) || tensor.dtype() == DType::string)) {
    return false;
  }
  key += 'T';
  append_bits(key, tensor.dtype());
  key += list_text(tensor.dims());
  if (tensor.dtype() != DType::string) {
    key.append(tensor.data_as<char>(), tensor.byte_size());
    return true;
  }
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    append_bits(key, tensor.string(index).size());
    key += tensor.string(index);
  }
  return true;
}

std::optional<std::string> value_number_key(Node node) {
  std::string key(node.op());
  key += '\0';
  append_bits(key, node.outputs().size());
  for (const opdock_property& property : node.properties().raw_properties()) {
    if (property.value == nullptr) {
      key += '-';
    } else if (!append_tensor(key, TensorView(property.value))) {
      return std::nullopt;
    }
  }
  for (const Value input : node.inputs()) {
    if (!input.is_constant() || !append_tensor(key, input.constant())) {
      key += 'V';
      append_bits(key, reinterpret_cast<std::uintptr_t>(input.raw()));
    }
  }
  return key;
}

}  // namespace

void eliminate_common_subexpressions(Graph graph) {
  std::unordered_map<std::string, Node> seen;
  graph.for_each_node([&](Node node) {
    std::optional<std::string> key = is_pure(node) ? value_number_key(node) : std::nullopt;
    if (!key) {
      return;
    }
    Node& first = seen.try_emplace(std::move(*key), node).first->second;
    first = first.is_open() ? first : node;
    const Values outputs = node.outputs();
    for (std::size_t index = 0; first != node && node.is_open() && index < outputs.size();
         ++index) {
      Graph::replace(outputs[index], first.output(index));
    }
  });
}

}  // namespace opdock::passes
