// Convolution and pooling.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct Convolution {
  Value operator()(TestGraph& s) const {
    return s.add("convolution",
                 {s.input(input), s.weight(weights), has_bias ? s.weight({weights[0]}) : Value()},
                 properties);
  }

  Shape input;
  Shape weights;
  Properties properties = {};
  bool has_bias = true;
};

TEST_P(Cpu, Convolves) {
  expect_each<Convolution>(
      {{{1, 1, 1}, {1, 1, 1}},
       {{2, 3, 17}, {5, 3, 4}, {{"pads", Shape{3, 1}}, {"strides", Shape{2}}}},
       {{2, 7, 5, 6}, {19, 7, 1, 1}, {}, false},
       {{1, 5, 7, 6}, {67, 5, 1, 1}, {{"strides", Shape{2, 3}}}},
       {{1, 3, 9, 8}, {100, 3, 3, 2}, {{"pads", Shape{0, 2, 1, 0}}}},
       {{1, 2, 9, 11}, {3, 2, 3, 3}, {{"dilations", Shape{1, 2}}, {"strides", Shape{3, 1}}}},
       {{1, 1, 22, 27}, {1, 1, 3, 3}, {{"dilations", Shape{2, 2}}, {"padding", "same_upper"}}},
       {{2, 3, 7, 8}, {4, 3, 2, 3}, {{"strides", Shape{2, 2}}, {"padding", "same_upper"}}},
       {{2, 3, 7, 8}, {4, 3, 2, 3}, {{"strides", Shape{2, 2}}, {"padding", "same_lower"}}},
       {{1, 3, 7, 8}, {4, 3, 7, 8}, {{"padding", "valid"}}},
       {{1, 2, 1, 2}, {3, 2, 2, 2}, {{"pads", Shape{4, 3, 2, 5}}}},
       {{2, 3, 4, 5, 6}, {5, 3, 2, 3, 2}, {{"pads", Shape{1, 0, 1, 0, 2, 1}}}},
       {{1, 2, 5, 5, 6},
        {3, 2, 2, 2, 2},
        {{"dilations", Shape{2, 1, 3}}, {"strides", Shape{1, 2, 1}}}},
       {{2, 9, 5, 5}, {21, 3, 3, 3}, {{"groups", 3}, {"padding", "same_upper"}}},
       {{1, 4, 5, 5}, {140, 2, 1, 2}, {{"groups", 2}}},
       {{1, 5, 6, 6}, {15, 1, 3, 3}, {{"groups", 5}}},
       {{1, 6, 4, 4}, {3, 2, 1, 1}, {{"groups", 3}}},
       {{1, 1031, 2, 2}, {9, 1031, 1, 1}},
       {{1, 131, 4, 4}, {18, 131, 3, 3}, {{"padding", "same_upper"}}},
       {{2, 8, 23, 21}, {20, 8, 3, 3}, {{"padding", "same_upper"}}},
       {{1, 2, 0, 3}, {3, 2, 1, 1}, {{"pads", Shape{1, 0, 1, 0}}}}},
      "cpu:convolution");
}

TEST_P(Cpu, ConvolvesDepthwise) {
  expect_each<Convolution>(
      {{{2, 2, 9}, {2, 1, 3}, {{"groups", 2}}},
       {{1, 16, 3, 3}, {16, 1, 1, 1}, {{"groups", 16}}, false},
       {{2, 19, 9, 8}, {19, 1, 3, 3}, {{"groups", 19}, {"pads", Shape{1, 0, 2, 1}}}},
       {{1, 37, 9, 9},
        {37, 1, 2, 3},
        {{"groups", 37}, {"strides", Shape{2, 1}}, {"dilations", Shape{3, 2}}}},
       {{1, 35, 24, 23}, {35, 1, 7, 7}, {{"groups", 35}, {"padding", "same_lower"}}},
       {{1, 3, 4, 4, 5}, {3, 1, 2, 2, 3}, {{"groups", 3}, {"padding", "same_upper"}}}},
      "cpu:depthwise");
}

TEST_P(Cpu, ConvolvesEmptyTensors) {
  const std::vector<Convolution> empties{{{0, 3, 5, 5}, {4, 3, 3, 3}},
                                         {{0, 3, 5, 5}, {3, 1, 3, 3}, {{"groups", 3}}},
                                         {{1, 0, 5, 5}, {4, 0, 3, 3}},
                                         {{1, 3, 5, 5}, {0, 3, 3, 3}},
                                         {{1, 3, 0, 5}, {4, 3, 3, 3}, {{"padding", "same_upper"}}}};
  for (const Convolution& empty : empties) {
    EXPECT_TRUE(test_case(empty).agrees()) << to_string(empty.input) << to_string(empty.weights);
  }
}

TEST_P(Cpu, LeavesConvolutionsOfDoubles) {
  EXPECT_TRUE(test_case(Convolution{{1, 2, 9}, {4, 2, 3}}, DType::float64).stays());
}

TEST_P(Cpu, RefusesAnImageThatDoesNotFit) {
  const auto error_for = [&](const Body& body, Declared declared) {
    return error_of([&] { test_case(body).run(declared); });
  };
  EXPECT_NE(error_for(Convolution{{1, 2, 5, 5}, {4, 3, 3, 3}}, Declared::rank).find("channels"),
            std::string::npos);
  EXPECT_NE(error_for(Convolution{{1, 3, 2, 5}, {4, 3, 3, 3}}, Declared::rank).find("window"),
            std::string::npos);
  for (const Shape& shape : {Shape{}, Shape{3}, Shape{1, 5, 3}}) {
    const Body body = [&](TestGraph& s) {
      return s.add("convolution", {permuted(s.input(shape), {0, 3, 1, 2}), s.weight({4, 3, 1, 1})});
    };
    EXPECT_NE(error_for(body, Declared::nothing).find("4 axes"), std::string::npos);
  }
}

struct Pool {
  Shape input;
  Shape window;
  Properties properties = {};
};

Value from_nhwc(TestGraph& s, Shape shape) {
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  Shape order{0, std::ssize(shape) - 1};
  while (order.size() < shape.size()) {
    order.push_back(std::ssize(order) - 1);
  }
  return permuted(s.hostile_input(shape), order);
}

TEST_P(Cpu, PoolsAWholeImageAsAReduction) {
  for (const char* kind : {"max", "average"}) {
    const auto pooled = [&](const Shape& pads) -> Body {
      return [=](TestGraph& s) {
        return from_nhwc(s, {2, 19, 7, 5})
            .apply("pool", {{"kind", kind},
                            {"window", Shape{7, 5}},
                            {"strides", Shape{7, 5}},
                            {"pads", pads}});
      };
    };
    EXPECT_TRUE(test_case(pooled({0, 0, 1, 1})).runs("cpu:reduce"));
    EXPECT_TRUE(test_case(pooled({1, 0, 0, 0})).runs("cpu:pool"));
  }
}

TEST_P(Cpu, Pools) {
  const std::vector<Pool> pools{
      {{2, 3, 9}, {3}, {{"strides", Shape{2}}}},
      {{2, 19, 7, 8}, {3, 2}, {{"pads", Shape{1, 0, 2, 1}}}},
      {{1, 5, 8, 9},
       {3, 3},
       {{"strides", Shape{2, 3}}, {"pads", Shape{1, 1, 1, 1}}, {"ceil_mode", true}}},
      {{1, 4, 9, 9}, {2, 3}, {{"dilations", Shape{3, 2}}, {"pads", Shape{2, 3, 1, 1}}}},
      {{1, 4, 7, 6}, {2, 3}, {{"strides", Shape{2, 2}}, {"padding", "same_lower"}}},
      {{1, 4, 3, 3}, {2, 2}, {{"pads", Shape{3, 0, 0, 3}}}},
      {{1, 2, 3, 6, 5},
       {3, 3, 3},
       {{"strides", Shape{3, 3, 3}}, {"pads", Shape::filled(6, 1)}, {"ceil_mode", true}}},
      {{1, 70, 25, 24}, {2, 2}},
      {{1, 2, 70, 90}, {31, 31}, {{"pads", Shape::filled(4, 15)}}},
      {{1, 2, 9000}, {5}, {{"strides", Shape{2}}, {"pads", Shape{2, 9}}}},
      {{1, 2, 400}, {20}, {{"strides", Shape{20}}}},
      {{1, 300, 3, 40}, {2, 3}, {{"pads", Shape{0, 1, 0, 1}}}}};
  for (const Pool& pool : pools) {
    for (const auto& [kind, counts_padding] :
         {std::pair("max", false), std::pair("average", false), std::pair("average", true)}) {
      Properties properties{
          {"kind", kind}, {"window", pool.window}, {"count_padding", counts_padding}};
      properties.insert(properties.end(), pool.properties.begin(), pool.properties.end());
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return s.hostile_input(pool.input).apply("pool", properties);
                  }).runs("cpu:pool"))
          << kind << to_string(pool.input);
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return from_nhwc(s, pool.input).apply("pool", properties);
                  }).runs("cpu:pool"))
          << kind << " in NHWC " << to_string(pool.input);
    }
  }
}

TEST_P(Cpu, PoolsManySmallPlanesInNhwc) {
  const auto pooled = [](const Shape& input) -> Body {
    return [=](TestGraph& s) { return s.input(input).apply("pool", {{"window", Shape{2, 2}}}); };
  };
  EXPECT_TRUE(test_case(pooled({2, 16, 5, 4})).runs("permute", 2));
  expect_each<Body>({pooled({2, 3, 5, 4}), pooled({2, 16, 5, 40})}, "permute", 0);
}

TEST_P(Cpu, PoolsEmptyTensorsAndWideWindows) {
  const std::vector<Pool> pools{
      {{0, 3, 4, 4}, {2, 2}}, {{1, 0, 4, 4}, {2, 2}}, {{1, 2, 18, 18}, {17, 17}}};
  for (const Pool& pool : pools) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return s.input(pool.input).apply("pool", {{"window", pool.window}});
                }).agrees());
  }
}

}  // namespace
}  // namespace opdock::test
