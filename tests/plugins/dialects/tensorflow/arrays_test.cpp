// TensorFlow's ops that move, select or describe elements.
#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor pairs(const std::vector<std::int64_t>& values) {
  return integers({std::ssize(values) / 2, 2}, values);
}

TEST(StridedSlice, PutsNewAxesAfterAnEllipsisLast) {
  const Tensor zeros = int32s({0, 0, 0});
  EXPECT_TRUE(
      tensorflow("StridedSlice", {{"ellipsis_mask", 1}, {"new_axis_mask", 6}})
          .gives({counting({2, 3}), zeros, zeros, int32s({1, 1, 1})}, counting({2, 3, 1, 1})));
}

TEST(StridedSlice, DropsTheIndexedAxis) {
  EXPECT_TRUE(
      tensorflow("StridedSlice", {{"begin_mask", 1}, {"end_mask", 1}, {"shrink_axis_mask", 2}})
          .gives({floats({1, 3}, {1, 2, 3}), list({0, 0}), list({0, 1}), list({1, 1})}, vec({1})));
}

TEST(StridedSlice, IndexesOnBothSidesOfAnEllipsis) {
  const SingleOp subscript = tensorflow(
      "StridedSlice", {{"ellipsis_mask", 4}, {"new_axis_mask", 10}, {"shrink_axis_mask", 17}});
  EXPECT_TRUE(subscript.gives(
      {counting({2, 3, 2}), list({1, 0, 0, 0, -1}), list({0, 0, 0, 0, 0}), list({1, 1, 1, 1, 1})},
      floats({1, 3, 1}, {7, 9, 11})));
}

TEST(StridedSlice, TakesNothingBackwardsFromBeforeTheStart) {
  const SingleOp backwards = tensorflow("StridedSlice", {{"end_mask", 1}});
  EXPECT_TRUE(backwards.gives({counting({3}), list({-4}), list({0}), list({-1})}, vec({})));
  EXPECT_TRUE(backwards.gives({counting({3}), list({-3}), list({0}), list({-1})}, vec({0})));
}

TEST(StridedSlice, RefusesBadSubscripts) {
  EXPECT_TRUE(tensorflow("StridedSlice", {{"shrink_axis_mask", 1}})
                  .refuses({counting({3}), list({3}), list({4}), list({1})}, "out of range"));
  EXPECT_TRUE(tensorflow("StridedSlice")
                  .refuses({counting({3}), list({0}), list({3}), list({0})}, "cannot be 0"));
  EXPECT_TRUE(tensorflow("StridedSlice")
                  .refuses({counting({3}), list({0, 0}), list({1, 1}), list({1, 1})}, "2 axes"));
}

TEST(Slice, TakesTheRestButNoMore) {
  EXPECT_TRUE(tensorflow("Slice").gives({counting({2, 3}), int32s({1, 1}), int32s({1, -1})},
                                        floats({1, 2}, {4, 5})));
  EXPECT_TRUE(tensorflow("Slice").refuses({counting({3}), list({2}), list({2})}, "reshape"));
}

TEST(Shapes, KeepFixedSizesKnownBesideADynamicBatch) {
  const Model model = plain_runtime().build([](Graph graph) {
    const auto add = [&](const char* name, const Values& inputs, const Properties& given = {}) {
      return graph.add_foreign({"tensorflow", "", name, 0, name}, inputs, given, 1).front();
    };
    const Value x = graph.add_input("x", Type(DType::float32, {unknown_dim, 2, 3}));
    const Value one = graph.integers({1});
    const Value batch = add("StridedSlice", {add("Shape", {x}), graph.integers({0}), one, one},
                            {{"shrink_axis_mask", 1}});
    const Value shape = add("Pack", {batch, graph.constant(Tensor::of(std::int32_t{-1}))});
    graph.add_output("y", add("Shape", {add("Reshape", {x, shape})}));
  });
  for (const std::int32_t batch : {1, 4, 0}) {
    EXPECT_TRUE(matches(model.run({{"x", counting({batch, 2, 3})}}).at("y"), int32s({batch, 6})));
  }
}

TEST(EnsureShape, RefusesAnotherShape) {
  const SingleOp ensure = tensorflow("EnsureShape", {{"shape", Shape{-1, 3}}});
  EXPECT_TRUE(ensure.gives({counting({2, 3})}, counting({2, 3})));
  EXPECT_TRUE(ensure.refuses({counting({3, 2})}, "expected shape"));
}

TEST(BroadcastArgs, RefusesShapesThatClash) {
  EXPECT_TRUE(tensorflow("BroadcastArgs").gives({list({2, 1}), list({0})}, list({2, 0})));
  EXPECT_TRUE(tensorflow("BroadcastArgs").refuses({list({2}), list({3})}, "do not broadcast"));
}

TEST(MirrorPad, RepeatsTheEdgeOnlyIfSymmetric) {
  const SingleOp symmetric = tensorflow("MirrorPad", {{"mode", "SYMMETRIC"}});
  EXPECT_TRUE(symmetric.gives({vec({1, 2, 3}), pairs({3, 1})}, vec({3, 2, 1, 1, 2, 3, 3})));
  EXPECT_TRUE(symmetric.refuses({vec({1, 2, 3}), pairs({0, 4})}, "reshape"));
  EXPECT_TRUE(tensorflow("MirrorPad", {{"mode", "REFLECT"}})
                  .gives({vec({1, 2, 3}), pairs({2, 1})}, vec({3, 2, 1, 2, 3, 2})));
}

TEST(Roll, AddsTheShiftsOfOneAxis) {
  EXPECT_TRUE(
      tensorflow("Roll").gives({counting({4}), list({-5, 2}), list({0, -1})}, vec({3, 0, 1, 2})));
  EXPECT_TRUE(tensorflow("Roll").gives({vec({}), list({1}), list({0})}, vec({})));
}

TEST(GatherV2, GathersForEachBatchItem) {
  EXPECT_TRUE(tensorflow("GatherV2", {{"batch_dims", 1}})
                  .gives({counting({2, 2, 3}), integers({2, 1}, {2, 0}), int64_scalar(2)},
                         floats({2, 2, 1}, {2, 5, 6, 9})));
}

TEST(ScatterNd, AddsRepeatedIndices) {
  EXPECT_TRUE(tensorflow("ScatterNd")
                  .gives({integers({3, 1}, {1, 1, 0}), vec({1, 2, 4}), list({3})}, vec({4, 3, 0})));
}

TEST(DynamicPartition, MayLeaveAPartitionEmpty) {
  const SingleOp partition = tensorflow("DynamicPartition", {{"num_partitions", 2}});
  EXPECT_TRUE(partition.gives_all({vec({5, 6}), int32s({1, 1})}, {vec({}), vec({5, 6})}));
  EXPECT_TRUE(partition.refuses({vec({5, 6}), int32s({1, 2})}, "out of range", 2));
}

TEST(DynamicStitch, LetsTheLastSliceWin) {
  EXPECT_TRUE(tensorflow("DynamicStitch")
                  .gives({int32s({1, 0}), int32s({1}), vec({5, 6}), vec({7})}, vec({6, 7})));
}

TEST(ListDiff, KeepsRepeatsInOrder) {
  EXPECT_TRUE(
      tensorflow("ListDiff")
          .gives_all({list({3, 1, 3, 2}), list({1, 9})}, {list({3, 3, 2}), int32s({0, 2, 3})}));
}

TEST(Unique, TakesAnEmptyListOfAxes) {
  EXPECT_TRUE(
      tensorflow("UniqueWithCountsV2")
          .gives_all({vec({3, 1, 3}), list({})}, {vec({3, 1}), int32s({0, 1, 0}), int32s({2, 1})}));
}

TEST(BatchToSpaceND, UndoesSpaceToBatch) {
  const Tensor blocks = floats({2, 2, 1}, {0, 2, 1, 3});
  const Tensor line = floats({1, 3, 1}, {1, 2, 3});
  EXPECT_TRUE(tensorflow("SpaceToBatchND").gives({line, list({2}), pairs({1, 0})}, blocks));
  EXPECT_TRUE(tensorflow("BatchToSpaceND").gives({blocks, list({2}), pairs({1, 0})}, line));
}

TEST(MatrixDiagPart, AlignsShortDiagonals) {
  const std::vector<Tensor> inputs{counting({2, 2}), int32s({-1, 1}), Tensor::of(9.0F)};
  EXPECT_TRUE(tensorflow("MatrixDiagPartV3").gives(inputs, floats({3, 2}, {9, 1, 0, 3, 2, 9})));
  EXPECT_TRUE(tensorflow("MatrixDiagPartV2").gives(inputs, floats({3, 2}, {1, 9, 0, 3, 2, 9})));
}

TEST(Strings, AreJoinedMatchedAndRead) {
  EXPECT_TRUE(tensorflow("StringJoin", {{"separator", "-"}})
                  .gives({texts({"a", "b"}), texts({"x", ""})}, texts({"a-x", "b-"})));
  EXPECT_TRUE(tensorflow("StaticRegexFullMatch", {{"pattern", "a+"}})
                  .gives({texts({"aa", "ab"})}, bools({true, false})));
  EXPECT_TRUE(tensorflow("StringToNumber").gives({texts({"1.5"})}, vec({1.5F})));
  EXPECT_TRUE(tensorflow("ZerosLike").gives({texts({"a"})}, texts({""})));
}

}  // namespace
}  // namespace opdock::test
