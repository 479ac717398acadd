// Transforms, derivatives, scalar ops, broadcast ops and shape ops, through the factory.
#include "support/nd4j_examples.hpp"

namespace opdock::test {

INSTANTIATE_TEST_SUITE_P(On, Nd4j, testing::Bool(),
                         [](const auto& tuned) { return tuned.param ? "cpu" : "reference"; });

namespace {

struct TransformExample {
  std::vector<const char*> names;
  std::int64_t number;
  Reals z;
  Extra extra = {};
  Reals x = {-2, 0.5, 3};
};

std::vector<TransformExample> one_input_examples() {
  const Reals tanh_slopes{0.0706508, 0.786448, 0.00986604};
  const Reals sigmoid_slopes{0.104994, 0.235004, 0.0451767};
  const Reals softmax_slopes{0.00614999, 0.0697053, 0.0749222};
  return {{{"abs"}, 0, {2, 0.5, 3}},
          {{"ceil"}, 1, {-2, 1, 3}},
          {{"cos"}, 2, {-0.416147, 0.877583, -0.989992}},
          {{"exp"}, 3, {0.135335, 1.64872, 20.0855}},
          {{"floor"}, 4, {-2, 0, 3}},
          {{"log"}, 5, {-0.693147, -infinite, not_a_number}, {}, {0.5, 0, -1}},
          {{"neg", "negative"}, 6, {2, -0.5, -3}},
          {{"pow"}, 7, {4, 0.25, 9}, {2}},
          {{"round"}, 8, {1, 3, -3}, {}, {0.5, 2.5, -2.5}},
          {{"sigmoid"}, 10, {0.119203, 0.622459, 0.952574}},
          {{"sign"}, 11, {-1, 1, 1, 0, 0}, {}, {-2, 0.5, 3, 0, not_a_number}},
          {{"sin"}, 12, {-0.909297, 0.479426, 0.14112}},
          {{"softplus"}, 13, {0.126928, 0.974077, 3.04859}},
          {{"softplus"}, 13, {1000, 0}, {}, {1000, -1000}},
          {{"sqrt"}, 14, {0.707107}, {}, {0.5}},
          {{"tanh"}, 15, {-0.964028, 0.462117, 0.995055}},
          {{"acos"}, 16, {1.0472, not_a_number}, {}, {0.5, 2}},
          {{"asin"}, 17, {0.523599}, {}, {0.5}},
          {{"atan"}, 18, {-1.10715, 0.463648, 1.24905}},
          {{"hardtanh"}, 19, {-1, 0.5, 1}},
          {{"softsign"}, 20, {-0.666667, 0.333333, 0.75}},
          {{"elu"}, 21, {-0.864665, 0.5, 3}},
          {{"timesoneminus"}, 24, {-6, 0.25, -6}},
          {{"identity"}, 27, {-2, 0.5, 3}},
          {{"stabilize"}, 28, {-3.79298, 0.5, 3.79298}, {}, {-5, 0.5, 5}},
          {{"stabilize"}, 28, {-1.89649, 0.5, 1.89649}, {2}},
          {{"leakyrelu"}, 31, {-0.02, 0.5, 3}},
          {{"relu"}, 33, {0, 0.5, 3}},
          {{"relu"}, 33, {0, 0.5, 3}, {Property()}},
          {{"relu"}, 33, {1, 1, 3}, {1}},
          {{"step"}, 34, {0, 1, 1}},
          {{"step"}, 34, {0, 0, 1}, {0.5}},
          {{"softmax"}, 38, {0.00618829, 0.0753887, 0.918423}},
          {{"logsoftmax"}, 40, {-5.0851, -2.5851, -0.0850972}},
          {{"logsoftmax"}, 40, {-2000, 0}, {}, {-1000, 1000}},
          {{"cube"}, 49, {-8, 0.125, 27}},
          {{"hardsigmoid", "hard_sigmoid"}, 51, {0.1, 0.6, 1}},
          {{"rationaltanh", "rational_tanh"}, 53, {-1.51609, 0.542179, 1.65805}},
          {{"rationaltanh"}, 53, {0, 1.7159}, {}, {0, infinite}},
          {{"maxout"}, -1, {7, 7, 7}, {7}},
          {{"set"}, 16, {-2, 0.5, 3}},
          {{"_tanhderivative"}, 23, tanh_slopes},
          {{"tanhderivative"}, 0, tanh_slopes},
          {{"hardtanhderivative"}, 25, {0, 1, 0}},
          {{"_sigmoidderivative"}, 29, sigmoid_slopes},
          {{"sigmoidderivative"}, 0, sigmoid_slopes},
          {{"leakyreluderivative"}, 32, {0.01, 1, 1}},
          {{"_softmaxderivative"}, 39, softmax_slopes},
          {{"softmaxderivative"}, 0, softmax_slopes},
          {{"hard_sigmoidderivative"}, 52, {0.2, 0.2, 0}}};
}

TEST_P(Nd4j, OneInputTransformsOverwriteX) {
  for (const TransformExample& example : one_input_examples()) {
    for (const char* name : named(example.names, example.number)) {
      for (const DType dtype : float_dtypes) {
        SCOPED_TRACE(message(name, " in ", dtype));
        const Tensor x = reals(example.x).cast(dtype);
        factory.transform(name, x, example.extra).run();
        EXPECT_TRUE(agrees(x, reals(example.z).cast(dtype)));
      }
      for (const Shape& shape : {Shape{}, Shape{0}, Shape{2, 0}}) {
        EXPECT_EQ(factory.transform(name, filled(shape, 1), example.extra).run().shape(), shape)
            << name;
      }
    }
  }
}

TEST_P(Nd4j, TransformsOfIntegers) {
  const std::vector<TransformExample> examples{
      {{"abs", "ceil", "floor", "round", "identity", "relu"}, 0, {0, 1, 3}},
      {{"sign", "step", "hardtanh"}, 0, {0, 1, 1}},
      {{"step"}, 0, {0, 0, 1}, {1.5}},
      {{"cube"}, 0, {0, 1, 27}},
      {{"pow"}, 0, {0, 1, 9}, {2}},
      {{"maxout"}, 0, {7, 7, 7}, {7}},
      {{"hardtanhderivative"}, 0, {1, 1, 0}}};
  for (const TransformExample& example : examples) {
    for (const char* name : example.names) {
      for (const DType dtype : integer_dtypes) {
        const Tensor z = factory.transform(name, list({0, 1, 3}).cast(dtype), example.extra).run();
        EXPECT_TRUE(matches(z, reals(example.z).cast(dtype))) << name;
      }
    }
  }
  EXPECT_ERROR(factory.transform("sigmoidderivative", list({1})), "sigmoidderivative", "int64");
}

TEST_P(Nd4j, PairwiseTransforms) {
  const std::vector<TransformExample> examples{
      {{"add"}, 0, {-1, 2.5, 2}},
      {{"div", "divide"}, 2, {-2, 0.25, -3}},
      {{"mul", "multiply"}, 6, {-2, 1, -3}},
      {{"rsub", "reversesubtract"}, 8, {3, 1.5, -4}},
      {{"sub", "subtract"}, 9, {-3, -1.5, 4}},
      {{"set"}, 16, {1, 2, -1}},
      {{"rdiv", "reversedivide"}, 18, {-0.5, 4, -0.333333}}};
  for (const TransformExample& example : examples) {
    for (const char* name : named(example.names, example.number)) {
      const Tensor x = example_x();
      const Tensor y = example_y();
      factory.transform(name, x, example_y()).run();
      factory.transform(name, example_x(), y, y).run();
      EXPECT_TRUE(agrees(x, reals(example.z))) << name;
      EXPECT_TRUE(agrees(y, reals(example.z))) << name;
      EXPECT_ERROR(factory.transform(name, x, reals({1, 2})), example.names[0]);
      EXPECT_ERROR(factory.transform(name, x, list({1, 2, 3})), example.names[0], "dtype");
    }
  }
  EXPECT_TRUE(matches(factory.transform("set", square({1, 2, 3, 4}), reals({5, 6})).run(),
                      square({5, 6, 5, 6})));
}

TEST_P(Nd4j, GradientFormsWriteZAndLeaveX) {
  const std::vector<TransformExample> examples{
      {{"sigmoidderivative"}, 0, {0.104994, 0.470007, -0.0451767}},
      {{"tanhderivative"}, 0, {0.0706508, 1.5729, -0.00986604}},
      {{"softmaxderivative"}, 0, {0.0109004, 0.208183, -0.219083}},
      {{"gradientbackwards"}, 0, {7, 8, 9}}};
  for (const TransformExample& example : examples) {
    const char* name = named(example.names, example.number).front();
    const Tensor x = example_x();
    const Tensor z = reals({7, 8, 9});
    factory.gradient(name, x, example_y(), z).run();
    EXPECT_TRUE(agrees(z, reals(example.z))) << name;
    EXPECT_TRUE(agrees(factory.transform(name, x, example_y(), reals({7, 8, 9})).run(), z)) << name;
    EXPECT_TRUE(matches(x, example_x())) << name;
  }
  const Tensor x = example_x();
  EXPECT_ERROR(factory.gradient("_tanhderivative", x, x, x), "_tanhderivative");
  EXPECT_ERROR(factory.gradient("tanhderivative", x, reals({1}), x), "one shape");
}

TEST_P(Nd4j, ScalarOps) {
  const std::vector<TransformExample> examples{
      {{"add_scalar"}, 0, {0, 2.5, 5}, {2}},
      {{"sub_scalar"}, 1, {-4, -1.5, 1}, {2}},
      {{"mul_scalar"}, 2, {-4, 1, 6}, {2}},
      {{"div_scalar"}, 3, {-1, 0.25, 1.5}, {2}},
      {{"rdiv_scalar"}, 4, {-1, 4, 0.666667}, {2}},
      {{"rsub_scalar"}, 5, {4, 1.5, -1}, {2}},
      {{"max_scalar"}, 6, {2, 2, 3}, {2}},
      {{"lessthan_scalar"}, 7, {1, 0, 0}, {0.5}},
      {{"greaterthan_scalar"}, 8, {0, 0, 1}, {0.5}},
      {{"equals_scalar"}, 9, {0, 1, 0}, {0.5}},
      {{"lessthanorequal_scalar"}, 10, {1, 1, 0}, {0.5}},
      {{"notequals_scalar"}, 11, {1, 0, 1}, {0.5}},
      {{"min_scalar", "scalar_min"}, 12, {-2, 0.5, 2}, {2}},
      {{"greaterthanorequal_scalar"}, 16, {0, 1, 1}, {0.5}},
      {{"remainder_scalar"}, 17, {-1, 1, 1}, {2}, {3, 5, -3}},
      {{"fmod_scalar"}, 18, {1, 1, -1}, {2}, {3, 5, -3}}};
  for (const TransformExample& example : examples) {
    const auto k = example.extra[0].scalar<double>();
    for (const char* name : named(example.names, example.number)) {
      for (const DType dtype : float_dtypes) {
        const Tensor x = reals(example.x).cast(dtype);
        factory.scalar(name, x, k).run();
        EXPECT_TRUE(agrees(x, reals(example.z).cast(dtype))) << name;
      }
      EXPECT_TRUE(op(name, {{"scalar", k}}).gives({reals(example.x)}, reals(example.z))) << name;
      EXPECT_EQ(factory.scalar(name, filled({0, 2}, 1), k).run().shape(), (Shape{0, 2}));
      EXPECT_EQ(factory.scalar(name, filled({}, 1), k).run().rank(), 0);
    }
  }
  EXPECT_TRUE(op("add_scalar").refuses({example_x()}, "scalar"));
  EXPECT_ERROR(factory.scalar("add_scalar", example_x(), Extra{1}, 2), "add_scalar");
}

TEST_P(Nd4j, ScalarComparisonsOfIntegersAreExact) {
  for (const char* name : {"lessthan_scalar", "lessthanorequal_scalar", "greaterthan_scalar",
                           "greaterthanorequal_scalar", "equals_scalar", "notequals_scalar"}) {
    for (const double k : Reals{-128.5, -128, -0.5, 0.5, 1, 127.5, 1e30, not_a_number}) {
      const Tensor x = reals({-128, -1, 0, 1, 127});
      const Tensor z = factory.scalar(name, x.cast(DType::int8), k).run();
      EXPECT_TRUE(matches(z, factory.scalar(name, x, k).run().cast(DType::int8))) << name << k;
    }
  }
  EXPECT_TRUE(matches(factory.scalar("greaterthan_scalar", list({(1LL << 53) + 1}), 0x1p53).run(),
                      list({1})));
  EXPECT_TRUE(
      matches(factory.scalar("lessthan_scalar", list({int64_highest}), 0x1p63).run(), list({1})));
}

TEST_P(Nd4j, IntegersThatFloat64WouldRoundStayExact) {
  constexpr std::int64_t odd = (1LL << 62) + 1;
  const auto neighbours = [] { return list({odd - 1, odd, odd + 1}); };
  const auto apply = [&](const char* name, const Properties& properties) {
    const Properties copied = factory.op(name).set_properties(properties).properties();
    return factory.op(name).set_properties(copied).bind({neighbours()}).run();
  };
  EXPECT_TRUE(matches(factory.scalar("sub_scalar", neighbours(), odd).run(), list({-1, 0, 1})));
  EXPECT_TRUE(matches(factory.scalar("equals_scalar", neighbours(), odd).run(), list({0, 1, 0})));
  EXPECT_EQ(factory.scalar("add_scalar", Tensor::of(std::uint64_t{1}), UINT64_MAX - 2)
                .run()
                .scalar<std::uint64_t>(),
            UINT64_MAX - 1);
  EXPECT_ERROR(factory.scalar("add_scalar", neighbours(), UINT64_MAX), "cannot hold");
  EXPECT_EQ(factory.scalar("add_scalar", Tensor::of(0.0), odd).run().scalar<double>(), 0x1p62);
  EXPECT_TRUE(matches(apply("add_scalar", {{"scalar", -odd}}), list({-1, 0, 1})));
  EXPECT_TRUE(matches(apply("cas", {{"compare", odd}, {"set", -odd}, {"eps", 0.9}}),
                      list({odd - 1, -odd, odd + 1})));
  EXPECT_TRUE(matches(apply("step", {{"cutoff", odd}}), list({0, 0, 1})));
  EXPECT_TRUE(matches(apply("relu", {{"cutoff", odd}}), list({odd, odd, odd + 1})));
  EXPECT_TRUE(matches(apply("maxout", {{"m", odd}}), list({odd, odd, odd})));
  EXPECT_TRUE(matches(factory.transform("pow", list({-1}), Extra{odd}).run(), list({-1})));
  for (const auto& [name, expected] : {std::pair("max", odd + 1),
                                       {"min", odd - 1},
                                       {"imax", 2},
                                       {"iamax", 2},
                                       {"sum", -odd + 4}}) {
    EXPECT_EQ(apply(name, {}).scalar<std::int64_t>(), expected) << name;
  }
}

TEST_P(Nd4j, ScalarArithmeticOfIntegers) {
  EXPECT_TRUE(matches(factory.scalar("add_scalar", list({(1LL << 62) + 1}), 2).run(),
                      list({(1LL << 62) + 3})));
  EXPECT_ERROR(factory.scalar("mul_scalar", list({1}), 0.5), "mul_scalar", "cannot hold 0.5");
  EXPECT_ERROR(factory.scalar("add_scalar", list({1}).cast(DType::uint8), 256), "cannot hold");
  for (const double k : {-128, -4, -1, 2, 3, 127}) {
    const Tensor x = reals({-128, -64, -6, -3, 0, 1, 2, 5, 6, 64, 127});
    const Tensor z = factory.scalar("remainder_scalar", x.cast(DType::int8), k).run();
    EXPECT_TRUE(matches(z, factory.scalar("remainder_scalar", x, k).run().cast(DType::int8))) << k;
  }
}

TEST_P(Nd4j, BroadcastOps) {
  const std::vector<TransformExample> examples{
      {{"broadcastadd"}, 0, {11, 22, 13, 24}},      {{"broadcastsub"}, 1, {-9, -18, -7, -16}},
      {{"broadcastmul"}, 2, {10, 40, 30, 80}},      {{"broadcastdiv"}, 3, {0.1, 0.1, 0.3, 0.2}},
      {{"broadcastrdiv"}, 4, {10, 10, 3.33333, 5}}, {{"broadcastrsub"}, 5, {9, 18, 7, 16}},
      {{"broadcastcopy"}, 6, {10, 20, 10, 20}}};
  for (const TransformExample& example : examples) {
    const char* name = named(example.names, example.number).front();
    for (const DType dtype : {DType::float64, DType::int32}) {
      const Tensor x = square({1, 2, 3, 4}).cast(dtype);
      factory.broadcast(name, x, reals({10, 20}).cast(dtype), {1}).run();
      EXPECT_TRUE(agrees(x, square(example.z).cast(dtype))) << name;
    }
    EXPECT_EQ(factory.broadcast(name, filled({0, 2}, 1), vec({1, 2}), {1}).run().size(), 0);
    EXPECT_EQ(factory.broadcast(name, filled({}, 1), filled({}, 1), Shape{}).run().rank(), 0);
  }
}

TEST_P(Nd4j, BroadcastDimensionsNameWhereYLies) {
  const auto add = [&](const Tensor& y, const Shape& dimensions) {
    return factory.broadcast("broadcastadd", floats({2, 2}, {1, 2, 3, 4}), y, dimensions);
  };
  for (const Shape& shape : {Shape{2}, Shape{1, 2}, Shape{2, 1}}) {
    EXPECT_TRUE(
        matches(add(floats(shape, {10, 20}), {0, -2}).run(), floats({2, 2}, {11, 12, 23, 24})));
  }
  EXPECT_TRUE(matches(add(counting({2, 2}), {}).run(), floats({2, 2}, {1, 3, 5, 7})));
  EXPECT_TRUE(matches(add(counting({2, 2}), {1, 0}).run(), floats({2, 2}, {1, 3, 5, 7})));
  EXPECT_ERROR(add(vec({1}), {1}), "broadcastadd", "does not lie along");
  EXPECT_ERROR(add(vec({1, 2}), {2}), "broadcastadd", "out of range");
}

TEST_P(Nd4j, ShapeOps) {
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor transposed = floats({3, 2}, {1, 4, 2, 5, 3, 6});
  EXPECT_TRUE(matches(factory.shape("transpose", x).run(), transposed));
  EXPECT_TRUE(matches(factory.shape("permute", x, {}, {Shape{1, 0}}).run(), transposed));
  EXPECT_TRUE(matches(factory.shape("reshape", x, {}, {Shape{3, -1}}).run(),
                      floats({3, 2}, {1, 2, 3, 4, 5, 6})));
  EXPECT_TRUE(matches(factory.shape("broadcast", vec({1, 2}), {}, {Shape{2, 2}}).run(),
                      floats({2, 2}, {1, 2, 1, 2})));
  for (const char* name : {"transpose", "permute", "reshape", "broadcast"}) {
    named({name}, -1);
  }
}

TEST_P(Nd4j, LookUpsAndMissingArguments) {
  EXPECT_ERROR(factory.transform("pow", example_x()), "pow", "'p' is required");
  EXPECT_ERROR(factory.transform("maxout", example_x()), "maxout", "'m' is required");
  EXPECT_ERROR(factory.op_number("maxout"), "maxout");
  for (const char* name : {"rmse_xent", "custom", "RELU"}) {
    EXPECT_ERROR(factory.op(name), name);
    EXPECT_ERROR(factory.op_number(name), name);
    EXPECT_EQ(factory.op_number_if_exists(name), -1);
  }
  factory.op("relu").set_properties({{"cutoff", 5}});
  EXPECT_TRUE(matches(factory.op("relu").bind({example_x()}).run(), reals({0, 0.5, 3})));
}

}  // namespace
}  // namespace opdock::test
