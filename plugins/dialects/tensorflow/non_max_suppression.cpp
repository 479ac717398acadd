// TensorFlow's non-maximum suppression, of one image and one class.
#include <limits>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>

namespace opdock::dialects {
namespace {

Values decompose_suppression(const Decomposition& node) {
  const Graph graph = node.graph();
  const bool has_overlaps = node.property<bool>("overlaps");
  const Value boxes =
      with_shape_check(node.input(0), {node.input(0), node.input(1)},
                       has_overlaps ? "[count, count], [count]" : "[count, 4], [count]");
  const Value most =
      checked_non_negative(cast_to(node.input(2), DType::int64), "the number of boxes to select");
  const Value min_score = node.input(4)
                              ? node.input(4)
                              : graph.constant(Tensor::of(std::numeric_limits<float>::lowest()));
  const Values selected = graph.add("non_max_suppression",
                                    {unsqueeze(boxes, {0}), unsqueeze(node.input(1), {0, 1}), most,
                                     node.input(3), min_score, node.input(5)},
                                    {{"overlaps", has_overlaps}}, 2);
  const Value indices = cast_to(gather_at(selected[0], 1, 2), DType::int32);
  const Value count = indices.apply("size_of");
  const auto padded = [&](Value list) {
    return node.property<bool>("pad_to_max_output_size")
               ? node.add("pad", {list, concat({graph.integers({0}), flattened(most - count)})})
               : list;
  };
  return {padded(indices), padded(selected[1]), cast_to(count, DType::int32)};
}

}  // namespace

OPDOCK_REGISTER(non_max_suppression, registry) {
  registry
      .op("tensorflow.NonMaxSuppression",
          "The best boxes that no better one overlaps too much, their scores and their number; "
          "with a sigma, overlaps lower the scores; with `overlaps`, boxes is a matrix of them")
      .inputs({"boxes", "scores", "most", "overlap_threshold", "score_threshold?", "sigma?"})
      .outputs(3)
      .property("overlaps", false)
      .property("pad_to_max_output_size", false)
      .decompose(decompose_suppression);
}

}  // namespace opdock::dialects
