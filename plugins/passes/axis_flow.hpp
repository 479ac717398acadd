// How an axis passes through the ops that treat its positions independently. Such an op gives a
// subset of its output's positions from the same subset of its inputs'.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/graph.hpp>
#include <optional>

#include "size_classes.hpp"

namespace opdock::passes {

inline constexpr std::int64_t no_axis = -1;

/// For each input, the axis that becomes this axis of the outputs, perhaps by broadcasting, or
/// no_axis if every position reads all of it. Nothing if the node mixes positions, or is not known
/// not to. It defers if a rank is not known.
std::optional<Shape> input_axes(Node node, std::size_t axis, const SizeClasses& classes);

/// Whether the node may compute fewer positions: it is deterministic, no value makes it fail, and
/// its outputs' sizes follow from its inputs'.
bool may_skip_positions(Node node, const SizeClasses& classes);

/// A matmul, in floats or quantised.
bool is_gemm(Node node);

/// The outputs of a copy of the node on other inputs, whose sizes may differ along `resized`, which
/// are axes of the outputs.
Values copy_on(Node node, const Values& inputs, const Shape& resized, const SizeClasses& classes);

/// The axis of its first input along which a `gather` or `slice` selects, if there is just one.
std::optional<std::size_t> selected_axis(Node node);

/// The positions that such a node selects, as an int64 list, if the axis has this `length`, a list
/// of one size. One that is out of range fails the run.
Value selected_positions(Node node, Value length);

}  // namespace opdock::passes
