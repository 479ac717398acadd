// Reading and writing the ABI's structs, whose other side may be older or newer.
#pragma once

#include <opdock/abi.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <opdock/error.hpp>
#include <string>
#include <system_error>
#include <vector>

namespace opdock::core {

/// A copy in which the fields that the plugin does not know are zero.
template <class Struct>
Struct read_struct(const Struct* given) {
  require(given != nullptr, "a struct that is needed is NULL");
  require(given->size > sizeof(given->size), "a struct's size field is not set");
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

/// Fails with the plugin's message unless `status` is OPDOCK_OK, and forgets that message.
void check_plugin(opdock_status status);

/// Runs `body`, and puts `where()` before the message of an Error from it. Deferred passes.
template <class Where, class Body>
decltype(auto) in_context(const Where& where, const Body& body) {
  try {
    return body();
  } catch (const Deferred&) {
    throw;
  } catch (const Error& error) {
    const std::string prefix = where();
    throw Error(prefix.empty() ? error.what() : prefix + ": " + error.what());
  }
}

/// As in_context, for the public API: a failure of the system becomes an Error too.
template <class Where, class Body>
decltype(auto) as_error(const Where& where, const Body& body) {
  return in_context(where, [&]() -> decltype(auto) {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      fail("out of memory");
    } catch (const std::length_error&) {
      fail("out of memory: a size is too large");
    } catch (const std::system_error& error) {
      fail(error.what());
    }
  });
}

}  // namespace opdock::core
