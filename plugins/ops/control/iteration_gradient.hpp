// Backpropagation through a loop or a scan. The node runs again to record the states that each
// iteration begins with. A scan then goes through those records backwards, and differentiates the
// body at each. Both are ordinary nodes, so the result can be differentiated again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/rewrite.hpp>
#include <vector>

namespace opdock::ops {

/// A value for each iteration: the items of a sequence, or the layers of a tensor.
struct Stream {
  Value values;
  std::int64_t axis = 0;
  /// Whether the first iteration's value comes last.
  bool reversed = false;
};

/// Where the states stand in a body, whose arguments have the positions of the node's inputs.
struct StateLayout {
  std::size_t count;
  std::size_t first_argument;
  std::size_t first_result;
};

/// Repeats the node as `op`, and gives a stream for each argument up to the last state.
/// `properties` are those that decide the iterations, apart from the body and the captures.
std::vector<Stream> record_arguments(const Backward& node, const char* op, Properties properties,
                                     const StateLayout& states);

/// The gradients of the node's inputs. There is a stream for each argument before the captures, and
/// for the gradient of each output after the states, with no values if none flows.
Values iterate_backwards(const Backward& node, const StateLayout& states,
                         const std::vector<Stream>& arguments,
                         const std::vector<Stream>& item_gradients);

}  // namespace opdock::ops
