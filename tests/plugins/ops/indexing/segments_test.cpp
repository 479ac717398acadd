// Segment reductions, histograms and searches.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(TensorFlowSegments, EmptySortedSegmentsAreZeroOrOne) {
  const std::vector inputs{vec({-1, -2, -3}), int32s({0, 0, 2})};
  EXPECT_TRUE(tensorflow("SegmentMax").gives(inputs, vec({-1, 0, -3})));
  EXPECT_TRUE(tensorflow("SegmentMean").gives(inputs, vec({-1.5, 0, -3})));
  EXPECT_TRUE(tensorflow("SegmentProd").gives(inputs, vec({2, 1, -3})));
}

TEST(TensorFlowSegments, UnsortedOnesDropNegativeIdsAndStartAtTheLimit) {
  EXPECT_TRUE(tensorflow("UnsortedSegmentMax")
                  .gives({list({int64_highest - 1, 9, 1}), int32s({1, -1, 1}), Tensor::of(2)},
                         list({int64_lowest, int64_highest - 1})));
  EXPECT_TRUE(
      tensorflow("UnsortedSegmentMin")
          .gives({vec({}), int32s({}), Tensor::of(1)}, vec({std::numeric_limits<float>::max()})));
}

TEST(TensorFlowSegments, RefuseBadIds) {
  const SingleOp unsorted = tensorflow("UnsortedSegmentSum");
  EXPECT_TRUE(tensorflow("SegmentSum").refuses({vec({1, 2}), int32s({1, 0})}, "sorted"));
  EXPECT_TRUE(unsorted.refuses({vec({1}), int32s({2}), Tensor::of(2)}, "out of range"));
  EXPECT_TRUE(unsorted.refuses({vec({1}), int32s({0, 0}), Tensor::of(2)}, "do not fit"));
  EXPECT_TRUE(unsorted.refuses({vec({1}), int32s({0}), Tensor::of(-1)}, "cannot be -1"));
}

TEST(TensorFlowCounts, BincountDropsLargeValuesAndRefusesNegativeOnes) {
  EXPECT_TRUE(
      tensorflow("Bincount").gives({int32s({1, 1, 7}), Tensor::of(3), vec({})}, vec({0, 2, 0})));
  EXPECT_TRUE(tensorflow("DenseBincount")
                  .gives({integers({2, 2}, {1, 1, 0, 2}), int64_scalar(2), counting({2, 2})},
                         floats({2, 2}, {0, 1, 2, 0})));
  EXPECT_TRUE(tensorflow("Bincount").refuses({int32s({-1}), Tensor::of(3), vec({})}, "negative"));
}

TEST(TensorFlowCounts, OuterBinsTakeOutliers) {
  const SingleOp histogram = tensorflow("HistogramFixedWidth");
  EXPECT_TRUE(
      histogram.gives({vec({-9, 1, 3, infinite}), vec({0, 3}), Tensor::of(3)}, int32s({1, 1, 2})));
  EXPECT_TRUE(histogram.refuses({vec({not_a_number}), vec({0, 3}), Tensor::of(3)}, "no bin"));
}

TEST(TensorFlowRanks, InTopKCountsTiesAndRejectsWhatItCannotJudge) {
  const Tensor scores = floats({4, 2}, {1, 1, 0, 1, infinite, 0, 1, 0});
  EXPECT_TRUE(tensorflow("InTopKV2")
                  .gives({scores, int32s({1, 0, 0, -2}), Tensor::of(1)},
                         bools({true, false, false, false})));
}

TEST(TensorFlowRanks, SearchesDifferOnEqualElements) {
  const std::vector inputs{integers({2, 3}, {1, 2, 2, 5, 6, 7}), integers({2, 1}, {2, 9})};
  EXPECT_TRUE(tensorflow("LowerBound").gives(inputs, integers({2, 1}, {1, 3}).cast(DType::int32)));
  EXPECT_TRUE(tensorflow("UpperBound").gives(inputs, integers({2, 1}, {3, 3}).cast(DType::int32)));
  EXPECT_TRUE(tensorflow("Bucketize", {{"boundaries", std::vector{0.5, 2.0}}})
                  .gives({int32s({0, 1, 2})}, int32s({0, 1, 2})));
}

}  // namespace
}  // namespace opdock::test
