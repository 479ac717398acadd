// Reading and writing the ABI's structs, whose other side may be older or newer.
#pragma once

#include <opdock/abi.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <opdock/error.hpp>
#include <string>
#include <vector>

namespace opdock::core {

/// A copy in which the fields that the plugin does not know are zero.
template <class Struct>
Struct read_struct(const Struct* given) {
  require(given != nullptr, ErrorCode::internal, "a struct that is needed is NULL");
  require(given->size > sizeof(given->size), ErrorCode::internal,
          "a struct's size field is not set");
  Struct copy{};
  std::memcpy(&copy, given, std::min(given->size, sizeof(Struct)));
  return copy;
}

/// Fills as much of the plugin's struct as it has.
template <class Struct>
void write_struct(Struct value, Struct* target) {
  value.size = std::min(target->size, sizeof(Struct));
  std::memcpy(target, &value, value.size);
}

/// Calls the plugin's `destroy` on its `state` when the last copy goes.
using PluginState = std::shared_ptr<void>;

template <class Struct>
PluginState adopt_state(const Struct& raw) {
  return raw.destroy != nullptr ? PluginState(raw.state, raw.destroy) : nullptr;
}

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

inline std::vector<std::string> names_of(opdock_names names) {
  return {names.items, names.items + names.count};
}

}  // namespace opdock::core
