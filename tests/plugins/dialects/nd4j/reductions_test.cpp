// Accumulations and index accumulations, through the factory.
#include "support/nd4j_examples.hpp"

namespace opdock::test {
namespace {

struct AccumulationExample {
  std::vector<const char*> names;
  std::int64_t number;
  double result;
  bool has_y = false;
  Extra extra = {};
};

TEST_P(Nd4j, AccumulationsGiveANewScalar) {
  const std::vector<AccumulationExample> examples{
      {{"sum"}, 1, 1.5},
      {{"max"}, 3, 3},
      {{"min"}, 4, -2},
      {{"norm1"}, 5, 5.5},
      {{"norm2"}, 6, 3.64005},
      {{"prod"}, 8, -3},
      {{"var"}, 0, 6.25},
      {{"var"}, 0, 4.16667, false, {false}},
      {{"std"}, 1, 2.5},
      {{"std"}, 1, 2.04124, false, {false}},
      {{"manhattan"}, 0, 8.5, true},
      {{"euclidean"}, 1, 5.22015, true},
      {{"cosinesimilarity", "cosine"}, 2, -0.448618, true},
      {{"cosinedistance"}, 5, 1.44862, true}};
  for (const AccumulationExample& example : examples) {
    for (const char* name : named(example.names, example.number)) {
      SCOPED_TRACE(name);
      const auto create = [&](const Tensor& x, const Tensor& y) {
        return factory.accumulation(name, x, example.has_y ? y : Tensor(), {}, example.extra);
      };
      for (const DType dtype : float_dtypes) {
        const Tensor x = example_x().cast(dtype);
        EXPECT_TRUE(agrees(create(x, example_y().cast(dtype)).run(),
                           Tensor::of(example.result).cast(dtype)));
        EXPECT_TRUE(matches(x, example_x().cast(dtype)));
      }
      const Op columns = create(Tensor::of<double>({3, 2}, {-2, -2, 0.5, 0.5, 3, 3}),
                                Tensor::of<double>({3, 2}, {1, 1, 2, 2, -1, -1}));
      EXPECT_TRUE(agrees(columns.run({-2}), reals({example.result, example.result})));
      EXPECT_ERROR(columns.run({2}), "out of range");
      EXPECT_EQ(create(filled({}, 1), filled({}, 1)).run().rank(), 0);
      EXPECT_EQ(create(filled({0, 2}, 1), filled({0, 2}, 1)).run({0}).shape(), Shape{2});
    }
  }
}

TEST_P(Nd4j, AccumulationsAtTheirLimits) {
  const auto of = [&](const char* name, const Tensor& x, const Tensor& y = {}) {
    return factory.accumulation(name, x, y).run();
  };
  EXPECT_TRUE(matches(of("var", vec({5})), Tensor::of(0.0F)));
  EXPECT_TRUE(matches(of("var", vec({1e6, 1e6 + 1, 1e6 + 2})), Tensor::of(1.0F)));
  EXPECT_TRUE(matches(of("sum", vec({})), Tensor::of(0.0F)));
  EXPECT_TRUE(matches(of("cosine", vec({0, 0}), vec({1, 2})), Tensor::of(not_a_number)));
  EXPECT_TRUE(matches(of("norm2", vec({300, 400}).cast(DType::float16)),
                      Tensor::of(500.0).cast(DType::float16)));
  EXPECT_ERROR(of("manhattan", vec({1, 2}), vec({1})), "manhattan", "one shape");
  for (const DType dtype : integer_dtypes) {
    const Tensor x = list({30, 40}).cast(dtype);
    const Tensor y = list({33, 36}).cast(dtype);
    EXPECT_TRUE(matches(of("sum", x), int64_scalar(70).cast(dtype)));
    EXPECT_TRUE(matches(of("manhattan", x, y), int64_scalar(7).cast(dtype)));
    EXPECT_TRUE(matches(of("norm2", x), Tensor::of(50.0)));
    EXPECT_TRUE(matches(of("euclidean", x, y), Tensor::of(5.0)));
  }
}

TEST_P(Nd4j, Products) {
  const auto product = [&](const char* name, const Extra& extra) {
    return factory.accumulation(name, square({1, 2, 3, 4}), square({5, 6, 7, 8}), {}, extra).run();
  };
  named({"mmul"}, -1);
  EXPECT_TRUE(matches(product("mmul", {}), square({19, 22, 43, 50})));
  EXPECT_TRUE(matches(product("mmul", {bools({true, false, false})}), square({26, 30, 38, 44})));
  EXPECT_TRUE(matches(product("mmul", {bools({false, true, false})}), square({17, 23, 39, 53})));
  EXPECT_TRUE(matches(product("mmul", {bools({false, false, true})}), square({19, 43, 22, 50})));
  for (const char* name : named({"tensorMmul", "tensormmul", "tensordot"}, -1)) {
    EXPECT_TRUE(matches(product(name, {integers({2, 1}, {0, 1})}), square({23, 31, 34, 46})));
    EXPECT_TRUE(matches(product(name, {integers({2, 2}, {0, 1, 0, 1})}), Tensor::of(70.0)));
    EXPECT_ERROR(product(name, {}), "tensorMmul", "required");
  }
  EXPECT_TRUE(op("tensordot", {{"axesX", Shape{0, 1}}, {"axesY", Shape{0, 1}}})
                  .refuses({counting({2, 3}), counting({3, 2})}, "do not agree"));
}

TEST_P(Nd4j, IndexAccumulations) {
  const std::vector<AccumulationExample> examples{
      {{"imax"}, 0, 2}, {{"imin"}, 1, 1}, {{"iamax"}, 2, 1}};
  for (const AccumulationExample& example : examples) {
    const char* name = named(example.names, example.number).front();
    SCOPED_TRACE(name);
    const auto position = [&](const Tensor& x) {
      return factory.index_accumulation(name, x).run().scalar<std::int64_t>();
    };
    const Tensor z = int64_scalar(-1);
    factory.index_accumulation(name, vec({1, -4, 3, 3}), {}, z).run();
    EXPECT_TRUE(matches(z, Tensor::of(example.result).cast(DType::int64)));
    EXPECT_EQ(position(integers({2, 2}, {1, int64_lowest, 3, 3})), example.result);
    EXPECT_EQ(position(vec({not_a_number, 1})), 1);
    EXPECT_EQ(position(vec({not_a_number, not_a_number})), 0);
    EXPECT_EQ(position(filled({}, 1)), 0);
    EXPECT_ERROR(factory.index_accumulation(name, vec({})), name, "empty");
  }
  EXPECT_TRUE(
      matches(factory.index_accumulation("imax", vec({-3e38, -2e38})).run(), int64_scalar(1)));
  EXPECT_TRUE(
      matches(factory.index_accumulation("imin", vec({3e38, 2e38})).run(), int64_scalar(1)));
  const Op search = factory.index_accumulation("imax", floats({2, 2, 2}, {0, 9, 0, 0, 0, 0, 8, 0}));
  EXPECT_TRUE(matches(search.run({2, 0}), list({1, 2})));
}

}  // namespace
}  // namespace opdock::test
