// Softmax, layer normalisation and reductions.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

TEST_P(Cpu, TakesSoftmaxOfRowsOfAnyLength) {
  for (const std::int64_t length : {1, 3, 8, 16, 17, 63, 1030}) {
    expect_each<Body>(
        {[&](TestGraph& s) { return s.input({40, length}, -9, 9).apply("softmax") * length; },
         [&](TestGraph& s) { return s.input({3, length}, -3e38F / 2, 3e38F / 2).apply("softmax"); },
         [&](TestGraph& s) { return s.input({3, length}, -1e4, -9990).apply("softmax"); },
         [&](TestGraph& s) { return s.hostile_input({5, length}).apply("softmax"); },
         [&](TestGraph& s) { return s.input({3, length, 1}).apply("softmax", {{"axis", 1}}); }},
        "cpu:softmax");
  }
}

TEST_P(Cpu, TakesSoftmaxAndItsLogarithmAlongAnyAxis) {
  for (const std::string op : {"softmax", "logsoftmax"}) {
    for (const Shape& shape : {Shape{2, 16, 530}, Shape{2, 300, 19}, Shape{2, 1001, 3},
                               Shape{700, 3, 1}, Shape{40, 49, 1}, Shape{2, 4100, 1}}) {
      const Body body = [&](TestGraph& s) {
        s.fetch(s.hostile_input(shape).apply(op, {{"axis", 1}}));
        return (s.input(shape, -9, 9) + 1).apply(op, {{"axis", 1}}) * shape[1];
      };
      EXPECT_TRUE(test_case(body).runs("cpu:" + op, 2)) << to_string(shape);
    }
  }
}

TEST_P(Cpu, KeepsTheLogSoftmaxOfANearCertainty) {
  for (const std::int64_t length : {2, 40}) {
    const Body body = [&](TestGraph& s) {
      const Tensor logits = noise({length}, 1, -17, -16);
      logits.values<float>().back() = 0;
      return s.feed(logits).apply("logsoftmax") * 1e7;
    };
    EXPECT_TRUE(test_case(body).runs("cpu:logsoftmax"));
  }
}

TEST_P(Cpu, LeavesOtherSoftmaxes) {
  EXPECT_TRUE(test_case([](TestGraph& s) { return s.input({}).apply("softmax"); }).stays());
  EXPECT_TRUE(
      test_case([](TestGraph& s) { return s.input({5, 5}).apply("softmax"); }, DType::float64)
          .stays());
}

TEST_P(Cpu, NormalizesRowsOfAnyLengthAndSize) {
  for (const std::int64_t length : {1, 3, 16, 17, 1030}) {
    const auto affine = [&](TestGraph& s, Value x) {
      return s.add("layer_norm", {x, s.weight({length}), s.weight({1, length})});
    };
    expect_each<Body>(
        {[&](TestGraph& s) { return affine(s, s.input({40, length})); },
         [&](TestGraph& s) { return affine(s, s.input({3, length}, 1e6, 1e6 + 1)); },
         [&](TestGraph& s) { return affine(s, s.input({3, length}, -1e25F, 1e25F)); },
         [&](TestGraph& s) { return affine(s, s.input({3, length}, 2e38F, 3e38F)); },
         [&](TestGraph& s) { return affine(s, s.input({3, length}, 7, 7)); },
         [&](TestGraph& s) { return affine(s, s.hostile_input({5, length})); },
         [&](TestGraph& s) {
           return s.input({3, length}, 0, 1e-25F).apply("layer_norm", {{"epsilon", 0.0}});
         },
         [&](TestGraph& s) { return s.input({2, 3, length}).apply("layer_norm", {{"axis", 1}}); },
         [&](TestGraph& s) {
           return s.add("layer_norm", {s.input({3, length}), {}, s.weight({length})});
         }},
        "cpu:layer_norm");
  }
}

TEST_P(Cpu, LeavesLayerNormsWhoseScaleIsNotOneRow) {
  for (const Shape& scale : {Shape{}, Shape{5, 1}, Shape{5, 5}}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return s.add("layer_norm", {s.input({5, 5}), s.weight(scale)});
                }).stays());
  }
}

TEST_P(Cpu, NormalizesEmptyTensors) {
  for (const char* op : {"softmax", "logsoftmax", "layer_norm"}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) { return s.input({0, 5}).apply(op); }).agrees());
    EXPECT_TRUE(test_case([&](TestGraph& s) { return s.input({5, 0}).apply(op); }).agrees());
  }
}

TEST_P(Cpu, ReducesNeighbouringAxes) {
  const std::vector<std::pair<Shape, Shape>> reductions{
      {{37}, {0}},         {{5, 1100}, {1}},       {{1100, 3}, {-1}},      {{37, 19}, {0}},
      {{2, 3, 1030}, {1}}, {{3, 4, 5, 6}, {2, 1}}, {{3, 4, 5}, {0, 1, 2}}, {{7, 1, 9}, {1}},
      {{1, 131075}, {1}},  {{7001, 19}, {0}},      {{0, 4}, {0}},          {{0, 4}, {1}},
      {{4, 0}, {0}},       {{3, 1, 5}, {0, 2}},    {{0, 0}, {0, 1}}};
  for (const auto& reduction : reductions) {
    const Shape& shape = reduction.first;
    const Body body = [&](TestGraph& s) {
      const Value x = s.input(shape, 1, 2);
      const Value hostile = element_count(shape) > 0 ? s.hostile_input(shape) : x;
      s.fetch(reduced(x, "sum", reduction.second, false));
      s.fetch(reduced(-x, "max", reduction.second));
      s.fetch(reduced(x, "min", reduction.second, false));
      for (const char* kind : {"sum", "max", "min"}) {
        s.fetch(reduced(hostile, kind, reduction.second));
      }
      return reduced(x, "mean", reduction.second);
    };
    EXPECT_TRUE(test_case(body).runs("cpu:reduce", 7)) << to_string(shape);
    EXPECT_TRUE(test_case(body, DType::float64).runs("cpu:reduce", 7)) << to_string(shape);
  }
}

TEST_P(Cpu, ReducesSeparateAxesInSteps) {
  for (const char* kind : {"sum", "mean", "max", "min"}) {
    expect_each<Body>(
        {[&](TestGraph& s) { return reduced(s.input({3, 4, 5, 6}), kind, {0, 2, 3}); },
         [&](TestGraph& s) {
           return reduced(s.hostile_input({2, 30, 7, 4}), kind, {1, -1}, false);
         },
         [&](TestGraph& s) { return reduced(s.input({2, 0, 7, 4}), kind, {1, 3}); }},
        "cpu:reduce", 2);
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return reduced(s.input({2, 3, 4, 2, 3}), kind, {0, 2, 4}, false);
                }).runs("cpu:reduce", 3));
  }
}

TEST_P(Cpu, ComputesIntegersExactlyAndWraps) {
  for (const DType dtype : {DType::int32, DType::int64}) {
    const float largest = dtype == DType::int32 ? 2e9F : 9e18F;
    const Body body = [&](TestGraph& s) {
      const Value x = s.input({131, 1030}, -largest, largest) + 1;
      const Value rows = s.input({3, 70}, -largest, largest) + 1;
      const Value y = s.input({70}, -largest, largest);
      for (const char* op : {"add", "sub", "mul", "maximum", "minimum"}) {
        s.fetch(s.add(op, {rows, y}));
      }
      for (const char* kind : {"sum", "max", "min"}) {
        for (const Shape& axes : {Shape{0}, Shape{1}, Shape{0, 1}}) {
          s.fetch(reduced(x, kind, axes));
        }
      }
      return 7 - rows;
    };
    EXPECT_TRUE(test_case(body, dtype).runs("cpu:reduce", 9)) << to_string(dtype);
  }
}

TEST_P(Cpu, FindsTheFirstExtreme) {
  const std::vector<std::pair<Shape, int>> searches{{{1}, 0},       {{37}, 0},     {{700, 9}, 1},
                                                    {{3, 9001}, 1}, {{41, 19}, 0}, {{2, 5, 530}, 1},
                                                    {{0, 4}, 1},    {{4, 0}, 0}};
  for (const auto& search : searches) {
    const Body body = [&](TestGraph& s) {
      const Shape& shape = search.first;
      const Value ties = s.input(shape, -4, 4).apply("floor");
      const Value hostile = element_count(shape) > 0 ? s.hostile_input(shape) : ties;
      for (const Value x : {ties, hostile, (ties - 9).apply("sqrt"), ties.apply("sqrt")}) {
        for (const char* kind : {"max", "min"}) {
          for (const bool skips : {false, true}) {
            s.fetch(x.apply("arg_reduce",
                            {{"kind", kind}, {"axis", search.second}, {"skip_nan", skips}}));
          }
        }
      }
      return ties;
    };
    EXPECT_TRUE(test_case(body).runs("cpu:arg_reduce", 16)) << to_string(search.first);
    EXPECT_TRUE(test_case(body, DType::float64).runs("cpu:arg_reduce", 16))
        << to_string(search.first);
  }
}

TEST_P(Cpu, LeavesOtherReductions) {
  expect_each<Body>({[](TestGraph& s) { return reduced(s.input({3, 4, 5}), "sum", {}); },
                     [](TestGraph& s) { return reduced(s.input({3, 4, 5}), "prod", {1}); },
                     [](TestGraph& s) { return s.input({}).apply("reduce"); }},
                    "cpu:reduce", 0);
}

}  // namespace
}  // namespace opdock::test
