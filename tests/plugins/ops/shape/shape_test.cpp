#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Reshape, InfersAndCopiesSizes) {
  const Tensor x = counting({2, 3, 4});
  EXPECT_TRUE(onnx("Reshape", 13).gives({x, list({0, -1})}, counting({2, 12})));
  EXPECT_TRUE(op("reshape", {{"shape", Shape{-1, 2}}}).gives({x}, counting({12, 2})));
  EXPECT_TRUE(op("reshape").gives({counting({1, 1}), list({})}, counting({})));
  EXPECT_TRUE(op("reshape").refuses({x, list({5, -1})}, "cannot reshape [2, 3, 4] to [5, -1]"));
  EXPECT_TRUE(op("reshape").refuses({x, list({-1, -1})}, "more than one -1"));
  EXPECT_TRUE(op("reshape").refuses({x, list({-2, -12})}, "cannot be -2"));
  EXPECT_TRUE(op("reshape").refuses({x, list({int64_highest, 4})}, "overflow"));
}

TEST(Reshape, HandlesEmptyTensors) {
  const Tensor x = counting({0, 3, 4});
  EXPECT_TRUE(onnx("Reshape", 14, {{"allowzero", 1}}).gives({x, list({4, 0})}, counting({4, 0})));
  EXPECT_TRUE(onnx("Reshape", 14).gives({x, list({0, -1})}, counting({0, 12})));
  EXPECT_TRUE(onnx("Reshape", 14).gives({x, list({-1, 6})}, counting({0, 6})));
}

TEST(Views, AddAndRemoveAxes) {
  const Tensor x = counting({1, 3, 1});
  EXPECT_TRUE(onnx("Squeeze", 11, {{"axes", Shape{-1}}}).gives({x}, counting({1, 3})));
  EXPECT_TRUE(onnx("Squeeze", 13).gives({x, list({0})}, counting({3, 1})));
  EXPECT_TRUE(onnx("Squeeze", 13).gives({x}, counting({3})));
  EXPECT_TRUE(onnx("Squeeze", 13).refuses({x, list({1})}, "not of size 1"));
  EXPECT_TRUE(onnx("Unsqueeze", 11, {{"axes", Shape{0}}}).gives({counting({})}, counting({1})));
  EXPECT_TRUE(onnx("Unsqueeze", 13).gives({counting({3}), list({-1, 0})}, x));
  EXPECT_TRUE(onnx("Unsqueeze", 13).refuses({counting({3}), list({0, -3})}, "twice"));
  EXPECT_TRUE(onnx("Flatten", 13).gives({counting({2, 3, 4})}, counting({2, 12})));
  EXPECT_TRUE(onnx("Flatten", 13, {{"axis", 2}}).gives({counting({2, 3})}, counting({6, 1})));
}

TEST(Measures, ReportSizes) {
  const Tensor x = counting({2, 3, 4});
  EXPECT_TRUE(onnx("Shape", 13).gives({x}, list({2, 3, 4})));
  EXPECT_TRUE(onnx("Shape", 15, {{"start", -2}, {"end", 9}}).gives({x}, list({3, 4})));
  EXPECT_TRUE(onnx("Shape", 15, {{"start", 2}, {"end", 1}}).gives({x}, list({})));
  EXPECT_TRUE(onnx("Size", 13).gives({x}, int64_scalar(24)));
}

TEST(Permute, ReordersAxes) {
  EXPECT_TRUE(onnx("Transpose", 13).gives({counting({2, 3})}, floats({3, 2}, {0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(op("transpose").gives({counting({})}, counting({})));
  EXPECT_TRUE(op("transpose").gives({counting({0, 2})}, counting({2, 0})));
  for (const Shape& order : {Shape{0, 0}, Shape{0, 2}, Shape{0}}) {
    EXPECT_TRUE(
        onnx("Transpose", 13, {{"perm", order}}).refuses({counting({2, 3})}, "permutation"));
  }
}

TEST(Permute, IsRightInEveryOrderAcrossBlocks) {
  const Shape shape{37, 3, 70, 5};
  const Tensor x = counting(shape).cast(DType::int32);
  const Shape strides = strides_of(shape);
  Shape order{0, 1, 2, 3};
  do {
    Shape sizes;
    Shape steps;
    for (const std::int64_t axis : order) {
      sizes.push_back(shape[axis]);
      steps.push_back(strides[axis]);
    }
    const Tensor expected(DType::int32, sizes);
    std::int64_t position = 0;
    for (std::int32_t& element : expected.values<std::int32_t>()) {
      element = static_cast<std::int32_t>(offset_of(position++, sizes, steps));
    }
    ASSERT_TRUE(op("permute", {{"order", order}}).gives({x}, expected)) << list_text(order);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Broadcast, IsOneWayUnlessAsked) {
  const Tensor x = counting({2, 1});
  EXPECT_TRUE(op("broadcast", {{"shape", Shape{2, 2}}}).gives({x}, floats({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(op("broadcast").refuses({x, list({1, 2})}, "cannot broadcast"));
  EXPECT_TRUE(onnx("Expand", 13).gives({x, list({1, 2})}, floats({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(onnx("Expand", 13).gives({x, list({0})}, counting({2, 0})));
}

TEST(Broadcast, FillsAndTiles) {
  EXPECT_TRUE(onnx("ConstantOfShape", 9).gives({list({2, 20000})}, filled({2, 20000}, 0)));
  EXPECT_TRUE(
      onnx("ConstantOfShape", 9, {{"value", int32s({7})}}).gives({list({})}, Tensor::of(7)));
  EXPECT_TRUE(op("fill").refuses({list({-1})}, "cannot be -1"));
  EXPECT_TRUE(
      onnx("Tile", 13)
          .gives({counting({2, 2}), list({1, 2})}, floats({2, 4}, {0, 1, 0, 1, 2, 3, 2, 3})));
  EXPECT_TRUE(op("tile", {{"axis", Shape{0}}}).gives({counting({2})}, counting({0})));
  EXPECT_TRUE(op("tile").refuses({counting({4}), list({int64_highest})}, "overflow"));
}

TEST(Concat, JoinsParts) {
  EXPECT_TRUE(onnx("Concat", 13, {{"axis", -1}})
                  .gives({counting({2, 2}), counting({2, 0}), floats({2, 1}, {8, 9})},
                         floats({2, 3}, {0, 1, 8, 2, 3, 9})));
  EXPECT_TRUE(op("concat", {{"axis", 0}}).refuses({counting({2, 2}), counting({2, 3})}, "join"));
  EXPECT_TRUE(onnx("Concat", 13).refuses({counting({2})}, "axis"));
}

TEST(Split, FollowsEachOpset) {
  const Tensor x = counting({5});
  const std::vector<Tensor> parts{vec({0, 1, 2}), vec({3, 4})};
  EXPECT_TRUE(onnx("Split", 11, {{"split", Shape{3, 2}}}).gives_all({x}, parts));
  EXPECT_TRUE(onnx("Split", 13).gives_all({x, list({3, 2})}, parts));
  EXPECT_TRUE(onnx("Split", 18, {{"num_outputs", 2}}).gives_all({x}, parts));
  EXPECT_TRUE(op("split").gives_all({x, list({-1, 2})}, parts));
  EXPECT_TRUE(onnx("Split", 11, {{"axis", 1}})
                  .gives_all({counting({2, 2})}, {floats({2, 1}, {0, 2}), floats({2, 1}, {1, 3})}));
  EXPECT_TRUE(onnx("Split", 13).refuses({x}, "equal parts", 2));
  EXPECT_TRUE(op("split").refuses({x, list({3, 3})}, "add up to 6", 2));
}

TEST(Slice, ClampsItsBounds) {
  const auto slices = [](std::int64_t start, std::int64_t end, std::int64_t step,
                         const std::vector<float>& expected) {
    return onnx("Slice", 13)
        .gives({counting({5}), list({start}), list({end}), Tensor(), list({step})}, vec(expected));
  };
  EXPECT_TRUE(slices(1, int64_highest, 2, {1, 3}));
  EXPECT_TRUE(slices(-1, int64_lowest, -2, {4, 2, 0}));
  EXPECT_TRUE(slices(int64_highest, int64_lowest, int64_lowest, {4}));
  EXPECT_TRUE(slices(int64_lowest, -1, int64_highest, {0}));
  EXPECT_TRUE(slices(OPDOCK_SYMBOLIC_ELEMENT - 2, 2, 1, {0, 1}));
  EXPECT_TRUE(slices(3, 1, 1, {}));
}

TEST(Slice, TakesListedAxes) {
  const Tensor x = counting({2, 3});
  const Tensor expected = floats({2, 2}, {1, 2, 4, 5});
  EXPECT_TRUE(onnx("Slice", 13).gives({x, int32s({1}), int32s({3}), int32s({-1})}, expected));
  EXPECT_TRUE(
      onnx("Slice", 9, {{"starts", Shape{0, 1}}, {"ends", Shape{9, 9}}}).gives({x}, expected));
  EXPECT_TRUE(op("slice").refuses({x, list({0}), list({1}), list({0}), list({0})}, "step"));
  EXPECT_TRUE(op("slice").refuses({x, list({0}), list({1}), list({2})}, "out of range"));
}

TEST(Pad, FollowsNumpyBeyondOnePeriod) {
  const auto pads = [](const char* mode, const std::vector<float>& expected) {
    return onnx("Pad", 19, {{"mode", mode}}).gives({vec({1, 2, 3}), list({7, 4})}, vec(expected));
  };
  EXPECT_TRUE(pads("constant", {0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0}));
  EXPECT_TRUE(pads("edge", {1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3}));
  EXPECT_TRUE(pads("reflect", {2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}));
  EXPECT_TRUE(pads("wrap", {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}));
}

TEST(Pad, FillsCornersAndCrops) {
  const Tensor x = counting({2, 2});
  EXPECT_TRUE(op("pad", {{"mode", "reflect"}})
                  .gives({x, list({1, 0, 0, 1})}, floats({3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2})));
  EXPECT_TRUE(onnx("Pad", 18).gives({x, list({-1, 1}), Tensor::of(9.0F), list({-1})},
                                    floats({2, 2}, {1, 9, 3, 9})));
  EXPECT_TRUE(onnx("Pad", 2, {{"pads", Shape{1, 0}}, {"value", 5.0}}).gives({vec({})}, vec({5})));
  EXPECT_TRUE(op("pad").gives({vec({1, 2}), list({-3, 2})}, vec({0})));
  EXPECT_TRUE(op("pad").refuses({vec({1, 2}), list({-2, -1})}, "remove more"));
  EXPECT_TRUE(op("pad").refuses({vec({1, 2}), list({int64_highest, 1})}, "overflow"));
  EXPECT_TRUE(op("pad", {{"mode", "edge"}}).refuses({vec({}), list({1, 0})}, "no elements"));
}

TEST(Range, CountsWithoutOverflow) {
  const auto bounds = [](auto start, auto limit, auto delta) {
    return std::vector<Tensor>{Tensor::of(start), Tensor::of(limit), Tensor::of(delta)};
  };
  EXPECT_TRUE(onnx("Range", 11).gives(bounds(10, 3, -3), int32s({10, 7, 4})));
  EXPECT_TRUE(op("range").gives(bounds(1.0F, 2.1F, 0.5F), vec({1, 1.5, 2})));
  EXPECT_TRUE(op("range").gives(bounds(5, 1, 1), int32s({})));
  EXPECT_TRUE(op("range").gives(bounds(int64_lowest, int64_highest, int64_highest),
                                list({int64_lowest, -1, int64_highest - 1})));
  EXPECT_TRUE(op("range").refuses(bounds(0, 1, 0), "delta"));
  EXPECT_TRUE(op("range").refuses(bounds(0.0F, infinite, 1.0F), "too large"));
}

TEST(Movement, CarriesStrings) {
  const Tensor x = texts({"a", "bb", ""});
  EXPECT_TRUE(op("concat", {{"axis", 0}}).gives({x, texts({"c"})}, texts({"a", "bb", "", "c"})));
  EXPECT_TRUE(op("gather").gives({x, list({1, 0})}, texts({"bb", "a"})));
  EXPECT_TRUE(op("slice").gives({x, list({1}), list({2})}, texts({"bb"})));
  EXPECT_TRUE(op("pad").gives({x, list({1, -1})}, texts({"", "a", "bb"})));
  EXPECT_TRUE(op("fill", {{"value", "z"}}).gives({list({2})}, texts({"z", "z"})));
}

/// x [batch, length, 384] in heads, through the shape arithmetic that PyTorch exports.
Value split_into_heads(Graph graph) {
  const Value x = graph.add_input("x", Type(DType::float32, {unknown_dim, unknown_dim, 384}));
  const Value shape = x.apply("shape_of").apply("cast", {{"to", DType::int32}});
  const Value batch = graph.add("gather", {shape, graph.constant(int64_scalar(0))})
                          .apply("unsqueeze", {{"axes", Shape{0}}});
  const Value length = graph.add("slice", {shape, graph.integers({1}), graph.integers({2})});
  const Value heads =
      graph.add("concat", {batch, length, graph.constant(int32s({-1, 32}))}, {{"axis", 0}});
  return graph.add("reshape", {x, heads}, {{"copy_zeros", true}});
}

TEST(SymbolicShapes, ResolveHeadSizesAtCompileTime) {
  const Model model = tuned_runtime().build([](Graph graph) {
    graph.add_output("sizes", split_into_heads(graph).apply("shape_of", {{"start", 2}}));
  });
  EXPECT_THAT(model.inspect().placement, testing::Each(testing::Pair(testing::_, 0)));
  EXPECT_TRUE(matches(model.run({{"x", counting({2, 3, 384})}}).at("sizes"), list({12, 32})));
}

TEST(SymbolicShapes, ServeEverySizeInOneModel) {
  for (const Runtime& runtime : {plain_runtime(), tuned_runtime()}) {
    const Model model =
        runtime.build([](Graph graph) { graph.add_output("y", split_into_heads(graph)); });
    for (const std::int64_t batch : {1, 5, 0}) {
      EXPECT_TRUE(matches(model.run({{"x", counting({batch, 3, 384})}}).at("y"),
                          counting({batch, 3, 12, 32})));
    }
  }
}

TEST(Expand, RefusesAFedSizeThatDoesNotBroadcast) {
  EXPECT_TRUE(onnx("Expand", 13).refuses({counting({2}), list({3})}, "do not broadcast"));
}

}  // namespace
}  // namespace opdock::test
