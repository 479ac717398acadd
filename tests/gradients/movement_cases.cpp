// Ops that move, repeat or select elements.
#include "case_builders.hpp"

namespace opdock::test {
namespace {

Operand fixed_int32s(const std::vector<std::int32_t>& values) { return fixed(Tensor::of(values)); }

const GradientTable shape_table("shapes", [] {
  const Operand block = varying({2, 3, 2});
  return GradientCases{
      {"reshape", {block, fixed_list({0, -1})}, {{"copy_zeros", true}}},
      {"reshape", {block, fed_list({4, 3})}},
      {"squeeze", {varying({2, 1})}},
      {"unsqueeze", {block}, {{"axes", Shape{-1, 0}}}},
      {"flatten", {block}},
      {"ensure_shape", {block}, {{"shape", Shape{2, -1, 2}}}},
      {"guarded", {block, fed(Tensor::of(true))}},
      {"permute", {block}, {{"order", Shape{1, -1, 0}}}},
      {"broadcast", {varying({3, 1}), fixed_list({2, 3, 2})}},
      {"broadcast", {varying({3, 1}), fed_list({2})}, {{"two_way", true}}},
      {"tile", {varying({2, 3}), fixed_list({3, 2})}},
      {"tile", {varying({2, 3}), fixed_list({0, 2})}},
      {"concat",
       {varying({2, 1}), fixed_noise({2, 2}), varying({2, 0}), varying({2, 3})},
       {{"axis", -1}}},
      {"split", {varying({2, 5})}, {{"axis", 1}, {"uneven", true}}, 3},
      finished_with({"split", {varying({5}), fed_list({1, -1, 2})}, {}, 3},
                    [](const Values& /*inputs*/, const Values& parts) { return Values{parts[1]}; }),
      {"range", {varying({}, 0, 0.1F), varying({}, 2.5, 2.6F), varying({}, 0.9F, 1)}},
      as_factor({"shape_of", {block}}),
      as_factor({"size_of", {block}}),
      {"depth_to_space", {varying({1, 4, 1, 2})}, {{"blocksize", 2}}},
      {"center_crop_pad", {varying({4, 2}), fixed_list({2, 3})}},
      {"trilu", {varying({2, 3, 3}), fixed_integer(1)}},
      {"onehot", {fixed_list({1, 0, 2}), fixed_integer(3), varying({2})}},
      {"roll", {varying({2, 3}), fixed_list({2}), fixed_list({1})}},
      {"tensorflow.Pack", {varying({2}), varying({2})}, {{"axis", 1}}},
      {"tensorflow.Unpack", {varying({2, 3})}, {{"num", 2}}, 2},
      {"tensorflow.MatrixDiag", {varying({2, 3}), fixed_int32s({0, 1})}},
      {"tensorflow.MatrixDiagPart", {varying({3, 4}), fixed_int32s({-1, 1}), varying({})}},
      {"tensorflow.MatrixSetDiag", {varying({2, 3}), varying({2})}},
      giving(finished_with({"stop_gradient", {varying_list({2, 3})}},
                           [](const Values& x, const Values& y) { return Values{x[0] * y[0]}; }),
             {{2, 3}}),
      giving(from_tensorflow("StopGradient", {"stop_gradient", {varying({2})}}), {{0, 0}}),
      refused(from_tensorflow(
                  "PreventGradient",
                  {"tensorflow.PreventGradient", {varying({2})}, {{"message", "not here"}}}),
              "not here"),
  };
});

const GradientTable slice_table("slices_and_pads", [] {
  const Operand grid = varying({4, 5});
  GradientCases rows{
      {"slice", {grid, fixed_list({1, -4}), fixed_list({99, -1})}},
      {"slice", {grid, fixed_list({3}), fixed_list({1}), fixed_list({-1})}},
      {"slice",
       {grid, fixed_list({-1, 0}), fixed_list({-99, 4}), fixed_list({1, 0}), fixed_list({-2, 3})}},
      {"slice", {grid, fed_list({1, 4}), fed_list({3, 0}), {}, fed_list({1, -1})}},
      {"pad", {grid, fixed_list({1, -2, 0, 3}), varying({})}},
      {"pad", {grid, fed_list({-6, 3}), varying({1}), fixed_list({-1})}},
      {"tensorflow.Slice", {grid, fixed_list({1, 2}), fixed_list({-1, 2})}},
      {"tensorflow.StridedSlice",
       {varying({3, 2, 4}), fixed_list({1, 0, 0, 3}), fixed_list({2, 0, 0, 0}),
        fixed_list({1, 1, 1, -2})},
       {{"shrink_axis_mask", 1}, {"new_axis_mask", 2}, {"ellipsis_mask", 4}}},
      {"tensorflow.TensorStridedSliceUpdate",
       {grid, fixed_list({1}), fixed_list({4}), fixed_list({2}), varying({5})}},
      {"tensorflow.Reverse", {grid, fixed_list({0, 1})}},
      {"tensorflow.MirrorPad",
       {grid, fixed_integers({2, 2}, {1, 2, 0, 1})},
       {{"mode", "SYMMETRIC"}}},
  };
  for (const char* mode : {"reflect", "edge", "wrap"}) {
    rows.push_back({"pad", {varying({2, 3}), fixed_list({1, 5, 2, -1})}, {{"mode", mode}}});
    rows.push_back(
        {"pad", {varying({2, 3}), fed_list({2, 1}), {}, fixed_list({-1})}, {{"mode", mode}}});
  }
  return rows;
});

const GradientTable index_table("indices", [] {
  const Operand block = varying({2, 3, 2});
  const Operand repeats = fed(Tensor::of<std::int32_t>({2, 2}, {1, -1, 0, 1}));
  const Operand rows_twice = fixed_integers({3, 1}, {2, 0, -1});
  const Operand cells_twice = fixed_integers({2, 3}, {1, 1, 0, -1, 0, 1});
  GradientCases rows{
      {"gather", {block, repeats}},
      {"gather", {block, repeats}, {{"axis", 1}}},
      {"gather", {block, fixed_integer(-1)}, {{"axis", -1}}},
      {"gather", {block, fixed_list({})}},
      {"gather_elements", {varying({3, 2}), cells_twice}, {{"axis", 1}}},
      {"gather_nd", {block, repeats}},
      {"gather_nd", {block, repeats}, {{"batch_dims", 1}}},
      {"gather_nd", {block, fixed_integers({2, 3, 1}, {0, 1, 1, 0, -1, 0})}, {{"batch_dims", 2}}},
      {"tensorflow.Gather",
       {block, fed(Tensor::of<std::int32_t>({2, 2}, {1, 1, 0, 1}))},
       {{"axis", 2}, {"batch_dims", 1}}},
      {"scatter_nd",
       {varying_list({0, 2, 3}), rows_twice, varying_list({0, 4, 0})},
       {{"reduction", "mul"}}},
      giving({"scatter_nd",
              {varying_list({1, 1, 1}), rows_twice, varying_list({1, 2, 0})},
              {{"reduction", "max"}}},
             {{0, 1, 0.5}, {0.5, 1, 0}}),
      {"top_k", {block, fixed_integer(2)}, {{"axis", 1}}, 2},
      {"top_k", {varying({5}), fed_list({3})}, {{"largest", false}}},
      {"reverse_sequence", {varying({3, 2}), fed_list({3, 2})}},
      {"compress", {block, fed(Tensor::of<bool>({3}, {true, false, true}))}, {{"axis", 1}}},
      {"unique", {varying({4})}},
      {"grown_cache", {varying({2, 2, 3, 2}), fed_list({2, 0}), fed_list({4})}},
      {"update_cache", {block, varying({2, 1, 2}), fed_list({2, 0})}},
      {"tensorflow.DynamicPartition",
       {varying({3, 2}), fed_list({1, 0, 1})},
       {{"num_partitions", 2}},
       2},
      {"tensorflow.DynamicStitch",
       {fixed_list({0, 2}), fixed_list({2}), varying({2}), varying({1})}},
      {"tensorflow.SparseToDense",
       {fixed_list({0, 2}), fixed_list({4}), varying({2}), varying({})}},
      as_factor({"nonzero", {block}}),
      as_factor({"distinct_slices", {block}}),
      as_factor({"search_sorted", {varying_list({-0.5, 0.5}), fixed_noise({3})}}),
      as_factor({"tensorflow.Multinomial", {varying_at({1, 2}, {-50, 50})}, {{"samples", 1}}}),
      as_factor({"tensorflow.StatelessMultinomial",
                 {varying_at({1, 2}, {-50, 50}), fixed_list({1}), fixed_list({0, 0})},
                 {{"samples", 1}}}),
      as_factor({"random_categorical", {varying_at({1, 2}, {-50, 50})}, {{"seed", 1.0}}}),
  };
  for (const char* reduction : {"none", "add", "mul", "max", "min"}) {
    rows.push_back(
        {"scatter_nd", {varying({3, 2}), rows_twice, varying({3, 2})}, {{"reduction", reduction}}});
    rows.push_back({"scatter_elements",
                    {varying({3, 2}), cells_twice, varying({2, 3})},
                    {{"reduction", reduction}, {"axis", 1}}});
  }
  return rows;
});

}  // namespace
}  // namespace opdock::test
