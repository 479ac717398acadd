#include "shape_patterns.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <opdock/kernels/text.hpp>
#include <string>

namespace opdock::ops {
namespace {

constexpr std::string_view ellipsis = "...";

using Words = std::vector<std::string_view>;

std::string_view trimmed(std::string_view text) { return trim(text, " "); }

/// Splits at the separators that lie outside brackets.
Words split(std::string_view text, char separator) {
  Words parts;
  std::size_t start = 0;
  bool is_inside = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    is_inside = text[index] == '[' || (is_inside && text[index] != ']');
    if (text[index] == separator && !is_inside) {
      parts.push_back(trimmed(text.substr(start, index - start)));
      start = index + 1;
    }
  }
  if (!trimmed(text).empty()) {
    parts.push_back(trimmed(text.substr(start)));
  }
  return parts;
}

bool is_run(std::string_view item) { return item.ends_with(ellipsis); }

/// The items of each alternative for one tensor.
using Pattern = std::vector<Words>;

Pattern read_pattern(std::string_view text) {
  Pattern alternatives;
  for (const std::string_view each : split(text, '|')) {
    require(each.starts_with('[') && each.ends_with(']'), "'", each,
            "' is not a shape in brackets");
    const Words& items = alternatives.emplace_back(split(each.substr(1, each.size() - 2), ','));
    require(std::ranges::count(items, "") == 0, "'", each, "' has an empty item");
  }
  require(!alternatives.empty(), "a pattern is empty");
  return alternatives;
}

/// A pattern that is followed by "..." is repeated until there are `count` in all.
std::vector<Pattern> read_patterns(std::string_view text, std::size_t count) {
  Words parts = split(text, ',');
  if (auto place = std::ranges::find(parts, ellipsis);
      place != parts.end() && place != parts.begin()) {
    const std::string_view repeated = place[-1];
    place = parts.erase(place);
    parts.insert(place, count - std::min(count, parts.size()), repeated);
  }
  std::vector<Pattern> patterns(parts.size());
  std::ranges::transform(parts, patterns.begin(), read_pattern);
  return patterns;
}

/// `maybe` depends on a rank or a size that is not known yet.
enum class Fit : std::uint8_t { no, maybe, yes };

Fit fit_of(const Shape& sizes, const Shape& wanted) {
  if (same_dims(sizes, wanted)) {
    return Fit::yes;
  }
  return std::ranges::equal(sizes, wanted, may_equal) ? Fit::maybe : Fit::no;
}

/// The sizes that names stand for.
class Bindings {
 public:
  /// An alternative binds names only if `may_choose`, since what is unknown could undo the choice.
  Fit match(const Pattern& pattern, const Type& type, bool may_choose) {
    Fit best = Fit::no;
    for (const Words& items : pattern) {
      Bindings tried = *this;
      const Fit fit = tried.match(items, type);
      if ((fit == Fit::yes && may_choose) || pattern.size() == 1) {
        *this = std::move(tried);
        return fit;
      }
      best = std::max(best, fit);
    }
    return best;
  }

 private:
  /// Nothing for a run of axes that is not bound yet.
  std::optional<std::size_t> length_of(std::string_view item) const {
    if (!is_run(item)) {
      return 1;
    }
    const auto bound = sizes_.find(item);
    return bound != sizes_.end() ? std::optional(bound->second.size()) : std::nullopt;
  }

  Fit match(const Words& items, const Type& type) {
    if (!type.ranked) {
      return items == Words{ellipsis} ? Fit::yes : Fit::maybe;
    }
    std::size_t settled = 0;
    std::size_t open_runs = 0;
    for (const std::string_view item : items) {
      settled += length_of(item).value_or(0);
      open_runs += length_of(item) ? 0 : 1;
    }
    if (open_runs > 0 ? type.shape.size() < settled : type.shape.size() != settled) {
      return Fit::no;
    }
    if (open_runs > 1) {
      return Fit::maybe;
    }
    Fit fit = Fit::yes;
    std::size_t axis = 0;
    for (const std::string_view item : items) {
      const std::size_t end = axis + length_of(item).value_or(type.shape.size() - settled);
      fit = std::min(fit, match(item, type.shape.slice(axis, end)));
      axis = end;
    }
    return fit;
  }

  Fit match(std::string_view item, const Shape& sizes) {
    if (item == "_" || item == ellipsis) {
      return Fit::yes;
    }
    std::int64_t number = 0;
    if (std::from_chars(item.begin(), item.end(), number).ptr == item.end()) {
      return fit_of(sizes, {number});
    }
    const auto [bound, is_new] = sizes_.try_emplace(item, sizes);
    return is_new ? Fit::yes : fit_of(sizes, bound->second);
  }

  std::map<std::string_view, Shape> sizes_;
};

/// Whether it takes the names that other patterns bind to choose an alternative or to split a
/// shape.
bool is_ambiguous(const Pattern& pattern) {
  return pattern.size() > 1 || std::ranges::count_if(pattern.front(), is_run) > 1;
}

}  // namespace

bool surely_fit(std::string_view text, const std::vector<std::optional<Type>>& types) {
  const std::vector<Pattern> patterns = read_patterns(text, types.size());
  Bindings bindings;
  Fit fit = Fit::yes;
  for (const bool is_second_round : {false, true}) {
    for (std::size_t index = 0; index < std::min(types.size(), patterns.size()); ++index) {
      if (types[index] && is_ambiguous(patterns[index]) == is_second_round) {
        fit = std::min(fit, bindings.match(patterns[index], *types[index], fit == Fit::yes));
      }
    }
  }
  if (fit == Fit::no) {
    std::string given;
    for (const std::optional<Type>& type : types) {
      given += given.empty() ? "" : ", ";
      given += type && type->ranked ? to_string(type->shape) : "[...]";
    }
    fail("the inputs must have shapes ", text, ", but have ", given);
  }
  return fit == Fit::yes;
}

}  // namespace opdock::ops
