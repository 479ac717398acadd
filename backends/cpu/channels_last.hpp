// Keeps images channels-last from one layer to the next. A convolution is compiled between two
// permutes; the second is then carried past the ops that follow until it meets a first and cancels.
#pragma once

#include <opdock/graph.hpp>
#include <unordered_map>
#include <unordered_set>

namespace opdock::cpu {

class ChannelsLast {
 public:
  /// The value, broadcast to this rank, with its axis 1 moved to the end.
  Value enter(Value value, std::size_t rank);
  /// The channels-first form of a channels-last value.
  Value leave(Value value);
  /// Makes the node work channels-last, if an input is and the node's op allows it.
  void carry_through(Node node);

 private:
  bool has_left(Value value) const { return exits_.contains(value.raw()); }
  void carry_through_reduce(Node node);
  void carry_through_split(Node node);
  /// For an op that is told which axes its lists describe.
  void carry_through_axes(Node node);

  std::unordered_set<const opdock_value*> exits_;
  std::unordered_map<const opdock_value*, Value> entries_;
};

Shape inverse_order(const Shape& order);
/// Axis i of the result is axis order[i] of `values`.
Shape reordered(const Shape& values, const Shape& order);
/// From channels-last to channels-first.
Shape channels_first_order(std::size_t rank);

/// Removes a permute that undoes the one before it.
void cancel_permute(Node node);
/// A permute that moves only axes of size 1 moves no data.
void claim_permute_as_view(Node node);

}  // namespace opdock::cpu
