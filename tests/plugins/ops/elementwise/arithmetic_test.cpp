#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Arithmetic, Broadcasts) {
  EXPECT_TRUE(onnx("Add", 14).gives({floats({2, 1}, {10, 20}), vec({1, 2, 3})},
                                    floats({2, 3}, {11, 12, 13, 21, 22, 23})));
  EXPECT_TRUE(onnx("Sub", 7).gives({Tensor::of(1.0F), Tensor::of(3.0F)}, Tensor::of(-2.0F)));
  EXPECT_TRUE(onnx("Mul", 13).gives({counting({0, 3}), vec({1, 2, 3})}, counting({0, 3})));
  EXPECT_TRUE(op("add").refuses({vec({1, 2}), vec({1, 2, 3})}, "do not broadcast"));
  EXPECT_TRUE(op("add").refuses({vec({1}), list({1})}, "one dtype"));
}

TEST(Arithmetic, ComputesHalves) {
  for (const DType half : {DType::float16, DType::bfloat16}) {
    EXPECT_TRUE(op("div").gives({vec({1, 3}).cast(half), vec({4, 2}).cast(half)},
                                vec({0.25, 1.5}).cast(half)));
  }
}

TEST(Arithmetic, IntegerDivisionTruncates) {
  EXPECT_TRUE(onnx("Div", 14).gives({int32s({-3, -7, -10}), int32s({3})}, int32s({-1, -2, -3})));
  EXPECT_TRUE(op("div").gives({list({int64_lowest}), list({-1})}, list({int64_lowest})));
  EXPECT_TRUE(op("div").refuses({int32s({1, 2}), int32s({1, 0})}, "division by zero"));
  EXPECT_TRUE(op("div").gives({vec({1, 0}), vec({0})}, vec({infinite, not_a_number})));
}

TEST(Arithmetic, RemaindersTakeTheRightSign) {
  const std::vector<Tensor> inputs{int32s({-7, 7, -6}), int32s({3, -3, 3})};
  EXPECT_TRUE(onnx("Mod", 13).gives(inputs, int32s({2, -2, 0})));
  EXPECT_TRUE(onnx("Mod", 13, {{"fmod", 1}}).gives(inputs, int32s({-1, 1, 0})));
  EXPECT_TRUE(op("mod").gives({vec({-7.5, 7.5}), vec({2})}, vec({0.5, 1.5})));
  EXPECT_TRUE(op("mod").gives({list({int64_lowest}), list({-1})}, list({0})));
  EXPECT_TRUE(op("fmod").refuses({list({1}), list({0})}, "by zero"));
}

TEST(Arithmetic, ExtremaPropagateNan) {
  const std::vector<Tensor> inputs{vec({not_a_number, 1, 2}), vec({0, not_a_number, 3})};
  EXPECT_TRUE(op("maximum").gives(inputs, vec({not_a_number, not_a_number, 3})));
  EXPECT_TRUE(op("minimum").gives(inputs, vec({not_a_number, not_a_number, 2})));
}

TEST(Arithmetic, VariadicOpsTakeAnyNumberOfInputs) {
  const std::vector<Tensor> inputs{vec({1, 8}), vec({2}), vec({6, -1})};
  EXPECT_TRUE(onnx("Sum", 13).gives(inputs, vec({9, 9})));
  EXPECT_TRUE(onnx("Mean", 13).gives(inputs, vec({3, 3})));
  EXPECT_TRUE(onnx("Max", 13).gives(inputs, vec({6, 8})));
  EXPECT_TRUE(onnx("Min", 13).gives(inputs, vec({1, -1})));
  EXPECT_TRUE(onnx("Sum", 13).gives({vec({1, 8})}, vec({1, 8})));
}

TEST(Power, MixesDtypes) {
  EXPECT_TRUE(onnx("Pow", 15).gives({vec({2, -2, 4}), list({3, 2, -1})}, vec({8, 4, 0.25})));
  EXPECT_TRUE(op("power").gives({int32s({9, 10}), vec({0.5})}, int32s({3, 3})));
  EXPECT_TRUE(op("power").gives({list({2, -1, 1}), list({-3})}, list({0, -1, 1})));
  EXPECT_TRUE(op("power").gives({list({-1}), list({int64_lowest + 1})}, list({-1})));
  EXPECT_TRUE(op("power").refuses({list({0}), list({-1})}, "negative power"));
  EXPECT_TRUE(op("pow", {{"p", 2}}).gives({vec({-2, 0.5, 3})}, vec({4, 0.25, 9})));
}

TEST(Integers, KeepAllSixtyFourBits) {
  constexpr std::int64_t one = 1;
  EXPECT_TRUE(onnx("Abs", 13).gives({list({-(one << 40), -5, one << 62})},
                                    list({one << 40, 5, one << 62})));
  EXPECT_TRUE(op("power").gives({list({3}), vec({39})}, list({4052555153018976267})));
  EXPECT_TRUE(op("less").gives({list({int64_highest - 1}), list({int64_highest})}, bools({true})));
  EXPECT_TRUE(op("floor").gives({list({int64_highest - 1})}, list({int64_highest - 1})));
}

TEST(Functions, FollowTheirDefinitions) {
  const std::vector<std::pair<const char*, std::vector<float>>> table{
      {"Neg", {2, -0.5, -3}},
      {"Exp", {0.135335F, 1.64872F, 20.0855F}},
      {"Log", {not_a_number, -0.693147F, 1.09861F}},
      {"Sqrt", {not_a_number, 0.707107F, 1.73205F}},
      {"Reciprocal", {-0.5, 2, 0.333333F}},
      {"Sin", {-0.909297F, 0.479426F, 0.14112F}},
      {"Cos", {-0.416147F, 0.877583F, -0.989992F}},
      {"Tanh", {-0.964028F, 0.462117F, 0.995055F}},
      {"Erf", {-0.995322F, 0.5205F, 0.999978F}},
      {"Ceil", {-2, 1, 3}},
      {"Floor", {-2, 0, 3}},
      {"Identity", {-2, 0.5, 3}},
      {"Relu", {0, 0.5, 3}},
      {"LeakyRelu", {-0.02F, 0.5, 3}},
      {"Sigmoid", {0.119203F, 0.622459F, 0.952574F}},
      {"HardSigmoid", {0.1F, 0.6F, 1}},
      {"HardSwish", {-0.333333F, 0.291667F, 3}},
      {"Softplus", {0.126928F, 0.974077F, 3.04859F}},
      {"Gelu", {-0.0455003F, 0.345731F, 2.99595F}},
      {"Swish", {-0.238406F, 0.31123F, 2.85772F}},
  };
  for (const auto& [name, expected] : table) {
    EXPECT_TRUE(onnx(name, 24).gives({vec({-2, 0.5, 3})}, vec(expected))) << name;
  }
  EXPECT_TRUE(onnx("Round", 11).gives({vec({0.5, 1.5, 2.5, -2.5})}, vec({0, 2, 2, -2})));
}

TEST(Logic, Compares) {
  const std::vector<Tensor> inputs{vec({1, 2, 3, not_a_number}), vec({2})};
  EXPECT_TRUE(onnx("Equal", 19).gives(inputs, bools({false, true, false, false})));
  EXPECT_TRUE(op("not_equal").gives(inputs, bools({true, false, true, true})));
  EXPECT_TRUE(onnx("Less", 13).gives(inputs, bools({true, false, false, false})));
  EXPECT_TRUE(onnx("LessOrEqual", 16).gives(inputs, bools({true, true, false, false})));
  EXPECT_TRUE(onnx("Greater", 13).gives(inputs, bools({false, false, true, false})));
  EXPECT_TRUE(onnx("GreaterOrEqual", 16).gives(inputs, bools({false, true, true, false})));
  EXPECT_TRUE(
      op("equal").gives({texts({"ab", "a", ""}), texts({"a"})}, bools({false, true, false})));
}

TEST(Logic, CombinesBooleans) {
  const std::vector<Tensor> inputs{bools({false, true, true}), bools({false, false, true})};
  EXPECT_TRUE(onnx("And", 7).gives(inputs, bools({false, false, true})));
  EXPECT_TRUE(onnx("Or", 7).gives(inputs, bools({false, true, true})));
  EXPECT_TRUE(onnx("Xor", 7).gives(inputs, bools({false, true, false})));
  EXPECT_TRUE(onnx("Not", 7).gives({inputs[0]}, bools({true, false, false})));
}

TEST(Logic, WhereSelectsAnyDtype) {
  const Tensor condition = bools({true, false});
  EXPECT_TRUE(onnx("Where", 16)
                  .gives({condition, floats({2, 1}, {1, 2}), Tensor::of(9.0F)},
                         floats({2, 2}, {1, 9, 2, 9})));
  EXPECT_TRUE(op("where").gives({condition, texts({"a", "b"}), texts({"c"})}, texts({"a", "c"})));
  EXPECT_TRUE(op("where").refuses({vec({1}), vec({1}), vec({1})}, "must be bool"));
}

TEST(Identity, PassesSequences) {
  const Tensor sequence = Tensor::container(DType::sequence, {vec({1, 2}), vec({3})});
  for (const Runtime& runtime : {plain_runtime(), tuned_runtime()}) {
    const Model model = runtime.build([](Graph graph) {
      graph.add_output("y", graph.add_input("x", DType::sequence).apply("identity"));
    });
    const Tensor result = model.run({{"x", sequence}}).at("y");
    ASSERT_EQ(result.size(), 2);
    EXPECT_TRUE(matches(result.item(1), vec({3})));
  }
}

TEST(Classification, DetectsOnlyWhatIsAskedFor) {
  const Tensor x = vec({-infinite, infinite, not_a_number});
  EXPECT_TRUE(onnx("IsNaN", 20).gives({x}, bools({false, false, true})));
  EXPECT_TRUE(onnx("IsInf", 20, {{"detect_positive", 0}, {"detect_negative", 0}})
                  .gives({x}, bools({false, false, false})));
}

TEST(Classification, ReadsEightBitFloats) {
  const Tensor x = op("cast", {{"to", DType::float8_e5m2}}).result({vec({1, not_a_number, 1})});
  x.bytes()[2] = std::byte{0x7C};
  EXPECT_TRUE(onnx("IsNaN", 20).gives({x}, bools({false, true, false})));
  EXPECT_TRUE(onnx("IsInf", 20).gives({x}, bools({false, false, true})));
}

TEST(Bitwise, ShiftsBeyondTheWidth) {
  const Tensor counts = list({1, 64, -1});
  EXPECT_TRUE(op("shift_left").gives({list({3}), counts}, list({6, 0, 0})));
  EXPECT_TRUE(op("shift_right").gives({list({-8}), counts}, list({-4, -1, -1})));
  EXPECT_TRUE(onnx("BitwiseNot", 18).refuses({vec({1})}, "float32 is not supported"));
}

TEST(TensorFlowSpecialFunctions, MatchClosedForms) {
  EXPECT_TRUE(
      tensorflow("Digamma").gives({vec({1, -0.5, -1})}, vec({-0.577216, 0.036490, not_a_number})));
  EXPECT_TRUE(tensorflow("Zeta").gives({vec({2, 1, 0.5}), vec({1})},
                                       vec({1.644934, infinite, not_a_number})));
  EXPECT_TRUE(tensorflow("Polygamma").gives({vec({1, 2}), vec({1})}, vec({1.644934, -2.404114})));
  EXPECT_TRUE(tensorflow("Igamma").gives({vec({1}), vec({0, 1, 3})}, vec({0, 0.632121, 0.950213})));
  EXPECT_TRUE(tensorflow("Igammac").gives({vec({2}), vec({1, 4})}, vec({0.735759, 0.091578})));
  EXPECT_TRUE(tensorflow("Betainc").gives(
      {Tensor::of(2.0F), Tensor::of(3.0F), vec({0, 0.25, 0.5, 1})}, vec({0, 0.261719, 0.6875, 1})));
  EXPECT_TRUE(tensorflow("Erfinv").gives({vec({-0.5, 0, 1, 2})},
                                         vec({-0.476936, 0, infinite, not_a_number})));
  EXPECT_TRUE(tensorflow("Ndtri").gives({vec({0.975, 1e-20})}, vec({1.959964, -9.262340})));
}

}  // namespace
}  // namespace opdock::test
