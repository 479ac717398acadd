// Names in messages and in look-ups.
#pragma once

#include <cstddef>
#include <functional>
#include <opdock/error.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace opdock::core {

struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const {
    return std::hash<std::string_view>{}(name);
  }
};

/// A hash map that a string_view can search.
template <class T>
using NameMap = std::unordered_map<std::string, T, NameHash, std::equal_to<>>;

bool equal_ignoring_case(std::string_view left, std::string_view right);

/// "Name" or "domain::Name".
inline std::string qualified_name(const std::string& domain, const std::string& op) {
  return domain.empty() ? op : domain + "::" + op;
}

/// "; did you mean 'x'?" for a near name, else "; expected one of a, b" for a few, else nothing.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace opdock::core
