#include "names.hpp"

#include <algorithm>
#include <numeric>

namespace opdock::core {
namespace {

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Insertions, deletions, substitutions and swaps of neighbours, ignoring letter case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> current(to.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  std::vector<std::size_t> previous = current;
  std::vector<std::size_t> earlier = current;
  for (std::size_t row = 1; row <= from.size(); ++row) {
    earlier.swap(previous);
    previous.swap(current);
    current[0] = row;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t change = lower_case(from[row - 1]) == lower_case(to[column - 1]) ? 0 : 1;
      current[column] =
          std::min({previous[column] + 1, current[column - 1] + 1, previous[column - 1] + change});
      if (row > 1 && column > 1 && from[row - 1] == to[column - 2] &&
          from[row - 2] == to[column - 1]) {
        current[column] = std::min(current[column], earlier[column - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return lower_case(a) == lower_case(b); });
}

std::string suggestion(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t longest_name = 200;
  constexpr std::size_t max_listed = 16;
  const std::string* nearest = nullptr;
  std::size_t least = (name.size() / 3) + 2;
  for (const std::string& candidate : known) {
    if (name.size() > longest_name || candidate.size() > longest_name) {
      continue;
    }
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < least && distance < std::max(name.size(), candidate.size())) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) {
    return "; did you mean '" + *nearest + "'?";
  }
  return known.empty() || known.size() > max_listed ? "" : "; expected one of " + joined(known);
}

}  // namespace opdock::core
