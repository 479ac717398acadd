#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor row_image(const std::vector<float>& values) {
  return floats({1, 1, 1, std::ssize(values)}, values);
}

std::vector<Tensor> to_width(const Tensor& x, std::int64_t width) {
  return {x, {}, {}, list({1, 1, 1, width})};
}

TEST(Resize, BreaksExactTiesAsAsked) {
  const std::vector<Tensor> inputs = to_width(counting({1, 1, 1, 20}), 6);
  EXPECT_TRUE(onnx("Resize", 19, {{"nearest_mode", "round_prefer_ceil"}})
                  .gives(inputs, row_image({1, 5, 8, 11, 15, 18})));
  EXPECT_TRUE(onnx("Resize", 19).gives(inputs, row_image({1, 4, 8, 11, 14, 18})));
  EXPECT_TRUE(onnx("Resize", 19, {{"nearest_mode", "floor"}})
                  .gives({counting({1, 1, 1, 4}), {}, vec({1, 1, 1, 2})},
                         row_image({0, 0, 0, 1, 1, 2, 2, 3})));
}

TEST(Resize, TakesAScaleAsItWasMeant) {
  const SingleOp resize = op("resize", {{"coordinates", "asymmetric"}, {"rounding", "floor"}});
  EXPECT_TRUE(resize.gives({counting({10}), vec({0.7F})}, vec({0, 1, 2, 4, 5, 7, 8})));
  EXPECT_TRUE(resize.gives({counting({10}), vec({0.6F})}, vec({0, 1, 3, 5, 6, 8})));
}

TEST(Resize, HasTensorFlowsThreeConventions) {
  const auto gives = [](const char* coordinates, const std::vector<float>& expected) {
    return op("resize", {{"mode", "linear"}, {"coordinates", coordinates}, {"axes", Shape{1, 2}}})
        .gives({floats({1, 1, 2, 1}, {0, 4}), {}, int32s({1, 4})}, floats({1, 1, 4, 1}, expected));
  };
  EXPECT_TRUE(gives("half_pixel", {0, 1, 3, 4}));
  EXPECT_TRUE(gives("asymmetric", {0, 2, 4, 4}));
  EXPECT_TRUE(gives("align_corners", {0, 4.0F / 3, 8.0F / 3, 4}));
}

TEST(Resize, FollowsEachOlderVersion) {
  const Tensor x = row_image({0, 4});
  const Tensor doubling = vec({1, 1, 1, 2});
  const Tensor expected = row_image({0, 2, 4, 4});
  EXPECT_TRUE(
      onnx("Upsample", 1, {{"mode", "bilinear"}, {"height_scale", 1.0}, {"width_scale", 2.0}})
          .gives({x}, expected));
  EXPECT_TRUE(onnx("Upsample", 7, {{"mode", "linear"}, {"scales", std::vector{1.0, 1.0, 1.0, 2.0}}})
                  .gives({x}, expected));
  EXPECT_TRUE(onnx("Resize", 10, {{"mode", "linear"}}).gives({x, doubling}, expected));
  EXPECT_TRUE(onnx("Resize", 10).gives({counting({4}), vec({0.6F})}, vec({0, 2})));
  EXPECT_TRUE(
      onnx("Resize", 11).gives({x, vec({}), vec({}), list({1, 1, 1, 4})}, row_image({0, 0, 4, 4})));
}

TEST(Resize, ServesIntegersAndEmptyTensors) {
  EXPECT_TRUE(op("resize").gives({list({int64_highest, 1}), vec({2})},
                                 list({int64_highest, int64_highest, 1, 1})));
  const SingleOp linear = op("resize", {{"mode", "linear"}});
  EXPECT_TRUE(linear.gives({vec({0, 255}).cast(DType::uint8), vec({2})},
                           vec({0, 64, 191, 255}).cast(DType::uint8)));
  EXPECT_TRUE(linear.gives({counting({0, 2}), vec({1, 2})}, counting({0, 4})));
  EXPECT_TRUE(
      linear.gives({filled({2, 5, 3, 4}, 3), {}, list({3, 2, 7, 9})}, filled({3, 2, 7, 9}, 3)));
}

TEST(Resize, RefusesWhatHasNoMeaning) {
  const Tensor x = counting({2});
  EXPECT_TRUE(op("resize").refuses({x}, "exactly one"));
  EXPECT_TRUE(op("resize").refuses({x, vec({2}), list({4})}, "exactly one"));
  EXPECT_TRUE(op("resize").refuses({x, vec({not_a_number})}, "positive"));
  EXPECT_TRUE(op("resize").refuses({x, vec({1e30F})}, "too large"));
  EXPECT_TRUE(op("resize").refuses({x, {}, list({-1})}, "negative"));
  EXPECT_TRUE(op("resize").refuses({counting({0}), {}, list({2})}, "empty"));
  EXPECT_TRUE(onnx("Resize", 19, {{"mode", "area"}}).refuses({x, {}, vec({2})}, "area"));
}

TEST(GridSample, StaysInsideForAnyPosition) {
  const std::vector<Tensor> inputs{floats({1, 1, 2}, {3, 5}),
                                   floats({1, 4, 1}, {0, -1e30F, infinite, not_a_number})};
  EXPECT_TRUE(onnx("GridSample", 20).gives(inputs, floats({1, 1, 4}, {4, 0, 0, not_a_number})));
  EXPECT_TRUE(onnx("GridSample", 16, {{"mode", "bilinear"}, {"padding_mode", "border"}})
                  .gives(inputs, floats({1, 1, 4}, {4, 3, 5, not_a_number})));
  EXPECT_TRUE(onnx("GridSample", 20, {{"padding_mode", "reflection"}, {"align_corners", 1}})
                  .gives({filled({1, 1, 1}, 7), floats({1, 1, 1}, {9})}, filled({1, 1, 1}, 7)));
}

TEST(RegionPooling, ShiftsByHalfAPixelFromOpset16) {
  std::vector<Tensor> inputs{counting({1, 1, 4, 4}), floats({1, 4}, {1, 1, 2, 2}), list({0})};
  EXPECT_TRUE(onnx("RoiAlign", 10).gives(inputs, row_image({7.5})));
  EXPECT_TRUE(onnx("RoiAlign", 16).gives(inputs, row_image({5})));
  inputs[2] = list({1});
  EXPECT_TRUE(onnx("RoiAlign", 16).refuses(inputs, "names image 1"));
}

TEST(RegionPooling, GivesZeroForABinOutsideTheImage) {
  EXPECT_TRUE(
      onnx("MaxRoiPool", 22, {{"pooled_shape", Shape{1, 2}}})
          .gives({counting({1, 1, 4, 4}), floats({1, 5}, {0, 2, 0, 5, 1})}, row_image({7, 0})));
}

TEST(NonMaxSuppression, SelectsNothingByDefaultAndNeverNaN) {
  const Tensor boxes = floats({1, 3, 4}, {0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3});
  const Tensor scores = floats({1, 1, 3}, {1, 1, not_a_number});
  const SingleOp suppress = onnx("NonMaxSuppression", 11);
  EXPECT_TRUE(suppress.gives({boxes, scores}, integers({0, 3}, {})));
  EXPECT_TRUE(suppress.gives({boxes, scores, list({int64_highest})}, integers({1, 3}, {0, 0, 0})));
}

TEST(NonMaxSuppression, ReadsEachImagesOverlapsAndLowersScoresWithASigma) {
  const Tensor overlaps = floats({2, 2, 2}, {1, 0.8F, 0.8F, 1, 1, 0.1F, 0.1F, 1});
  const Tensor scores = floats({2, 1, 2}, {0.5, 0.9F, 0.9F, 0.5});
  const SingleOp suppress = op("non_max_suppression", {{"overlaps", true}});
  std::vector<Tensor> inputs{overlaps, scores, int64_scalar(2), Tensor::of(0.5F)};
  EXPECT_TRUE(suppress.gives_all(
      inputs, {integers({3, 3}, {0, 0, 1, 1, 0, 0, 1, 0, 1}), vec({0.9F, 0.9F, 0.5})}));
  // The weaker box keeps 0.5 * exp(-overlap^2 / (2 * sigma)).
  inputs.insert(inputs.end(), {Tensor(), Tensor::of(0.5F)});
  EXPECT_TRUE(suppress.gives_all(inputs, {integers({4, 3}, {0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 1}),
                                          vec({0.9F, 0.263646F, 0.9F, 0.495025F})}));
  EXPECT_TRUE(suppress.refuses({filled({2, 2, 4}, 0), scores}, "[batch, count, count]"));
}

TEST(DeformConv, WithoutOffsetsIsAConvolution) {
  const Tensor x = noise({2, 4, 3, 4, 5}, 1);
  const Tensor w = noise({2, 2, 2, 1, 2}, 2);
  const Properties settings{{"group", 2}, {"pads", Shape{1, 0, 0, 0, 0, 1}}};
  EXPECT_TRUE(
      onnx("DeformConv", 19, settings)
          .gives({x, w, filled({2, 12, 3, 4, 5}, 0)}, onnx("Conv", 19, settings).result({x, w})));
}

TEST(Resize, AlignsCornersWhateverTheScale) {
  const SingleOp linear =
      onnx("Resize", 18, {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}});
  EXPECT_TRUE(linear.gives({vec({0, 1, 2, 3, 4}), {}, vec({0.5})}, vec({0, 4})));
  EXPECT_TRUE(linear.gives({vec({0, 3, 6}), {}, vec({1.5})}, vec({0, 2, 4, 6})));
}

TEST(Resize, LeavesAnImageWhoseSizeNoScaleChanges) {
  EXPECT_TRUE(
      onnx("Resize", 18, {{"mode", "linear"}, {"antialias", 1}})
          .gives({floats({2, 2}, {1, 5, 3, 7}), {}, vec({0.5, 1.3F})}, floats({1, 2}, {2, 6})));
  EXPECT_TRUE(
      onnx("Resize", 18, {{"mode", "linear"}}).gives({vec({1, 5}), {}, vec({1.3F})}, vec({1, 5})));
}

TEST(RegionPooling, ReadsNoCellForASampleOutsideTheImage) {
  EXPECT_TRUE(
      onnx("RoiAlign", 16, {{"sampling_ratio", 1}})
          .gives({floats({1, 1, 1, 2}, {not_a_number, 1}), floats({1, 4}, {8, 8, 9, 9}), list({0})},
                 floats({1, 1, 1, 1}, {0})));
}

TEST(AffineGrid, RefusesASizeOfAnotherBatch) {
  EXPECT_TRUE(
      onnx("AffineGrid", 20).refuses({filled({1, 2, 3}, 1), list({3, 1, 2, 2})}, "[3, 2, 3]"));
}

TEST(Colours, GiveGreyAndBlackNoHue) {
  EXPECT_TRUE(tensorflow("RGBToHSV")
                  .gives({floats({3, 3}, {0, 0, 0, 1, 1, 1, 1, 0, 1})},
                         floats({3, 3}, {0, 0, 0, 0, 0, 1, 5.F / 6, 1, 1})));
  EXPECT_TRUE(tensorflow("RGBToHSV").refuses({counting({1, 4})}, "3"));
}

TEST(Resize, TakesTheAxesInAnyLayoutAlike) {
  const Tensor planes = noise({2, 9, 11, 13}, 1, 0, 255);
  const SingleOp to_nhwc = op("permute", {{"order", Shape{0, 2, 3, 1}}});
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    const SingleOp resize = op("resize", {{"mode", mode}});
    for (const auto& [down, across] : {std::pair(2.0F, 3.0F), {0.5F, 1.5F}, {4.0F, 0.3F}}) {
      const Tensor rows = resize.result({planes, vec({1, 1, down, 1})});
      const Tensor expected = resize.result({rows, vec({1, 1, 1, across})});
      EXPECT_TRUE(resize.gives({planes, vec({1, 1, down, across})}, expected));
      EXPECT_TRUE(resize.gives({to_nhwc.result({planes}), vec({1, down, across, 1})},
                               to_nhwc.result({expected})));
    }
  }
}

}  // namespace
}  // namespace opdock::test
