// The outputs of TensorFlow's ops, which its files do not state.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// A named output, which is one tensor or a list of them.
struct OutputGroup {
  std::string_view name;
  std::size_t count = 1;
};
using OutputGroups = std::vector<OutputGroup>;

/// The outputs of an op that does not have exactly one, and of those that the importer reads
/// itself.
std::optional<OutputGroups> known_outputs(const FlatNode& node);

/// Fails on a number of outputs that TensorFlow cannot count.
std::size_t checked_output_count(std::int64_t count);

}  // namespace opdock::tensorflow_import
