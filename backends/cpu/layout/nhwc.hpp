// Keeps activations in NHWC from one layer to the next; here that means channels last, at any rank.
// The graph's layout is NCHW, so a convolution is compiled between two permutes. The second one is
// then pushed down past the ops that follow, until it meets the next layer's first and the two
// cancel.
#pragma once

#include <opdock/graph.hpp>
#include <unordered_map>
#include <unordered_set>

namespace opdock::cpu {

class NhwcLayout {
 public:
  explicit NhwcLayout(Graph graph);

  /// The NHWC form of an NCHW value, which is first broadcast to this rank.
  Value to_nhwc(Value value, std::size_t rank);
  /// The NCHW form of an NHWC value.
  Value to_nchw(Value value);
  /// Rewrites the node to work in NHWC, if an input comes from `to_nchw` and the op allows it.
  void propagate_through(Node node);

 private:
  bool comes_from_nhwc(Value value) const { return nchw_results_.contains(value.raw()); }
  void propagate_through_permute(Node node);
  void propagate_through_reshape(Node node);
  /// Takes a permute from NHWC that the model itself holds for one of `to_nchw`.
  void adopt(Value permuted);
  void propagate_through_reduce(Node node);
  void propagate_through_split(Node node);
  /// For resize, pad and slice, which are told the axes that their lists refer to.
  void propagate_through_axes(Node node);

  /// The values that reach a layer through ops that work in either layout.
  std::unordered_set<const opdock_value*> layer_inputs_;
  std::unordered_set<const opdock_value*> nchw_results_;
  std::unordered_map<const opdock_value*, Value> nhwc_forms_;
};

Shape inverse_order(const Shape& order);
/// Axis i of the result is axis order[i] of `values`.
Shape reordered(const Shape& values, const Shape& order);
/// The order of the permute from NHWC to NCHW.
Shape nhwc_to_nchw_order(std::size_t rank);
/// Whether the value is such a permute, so that its NHWC form costs nothing.
bool is_permuted_from_nhwc(Value value);

/// Merges a permute with the one before it, and returns what then stands for its output.
Value merge_permutes(Node node);
/// Claims a permute that moves only axes of size 1, and so moves no data.
void claim_permute_as_view(Node node);

}  // namespace opdock::cpu
