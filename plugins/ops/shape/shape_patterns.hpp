// Patterns of shapes, such as "[m, k], [k, n]". docs/mappings.md describes them.
#pragma once

#include <opdock/type.hpp>
#include <optional>
#include <string_view>
#include <vector>

namespace opdock::ops {

/// Whether the shapes are known to fit. Fails if they are known not to, or if the patterns are
/// malformed. An absent tensor fits any pattern.
bool surely_fit(std::string_view text, const std::vector<std::optional<Type>>& types);

}  // namespace opdock::ops
