#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// One op of com.microsoft, whose first input is fed and whose others are constant.
Tensor run_contributed(const char* name, const Properties& attributes,
                       const std::vector<Tensor>& inputs) {
  const Model model = tuned_runtime().build([&](Graph graph) {
    Values values{graph.add_input("x", Type(inputs[0].dtype(), inputs[0].shape()))};
    for (const Tensor& input : std::span(inputs).subspan(1)) {
      values.push_back(input ? graph.constant(input) : Value());
    }
    graph.add_output("y", graph.add_foreign({"onnx", "com.microsoft", name, 1, "node"}, values,
                                            attributes, 1)[0]);
  });
  return model.run({{"x", inputs[0]}}).at("y");
}

TEST(MatMulNBits, ReadsLowBitsFirstWithEachKindOfZeroPoint) {
  const SingleOp product = op("microsoft.MatMulNBits", {{"K", 3}, {"N", 1}, {"block_size", 2}});
  const Tensor a = floats({1, 3}, {1, 10, 100});
  const Tensor codes = uint8s({1, 2, 1}, {0xA9, 0x0B});
  const Tensor scales = vec({1, 2});
  const auto only = [](float value) { return floats({1, 1}, {value}); };
  EXPECT_TRUE(product.gives({a, codes, scales}, only(621)));
  EXPECT_TRUE(product.gives({a, codes, scales, uint8s({1}, {0xA9})}, only(210)));
  EXPECT_TRUE(product.gives({a, codes, scales, vec({9, 10.5}), {}, vec({1})}, only(111)));
  EXPECT_TRUE(product.gives({a, codes, scales, {}, int32s({1, 1, 0})}, only(342)));
  EXPECT_TRUE(product.refuses({a, codes, scales, {}, int32s({1, 2, 0})}, "out of range"));
}

TEST(GatherBlockQuantized, UnpacksTheGatheredRows) {
  EXPECT_TRUE(
      op("microsoft.GatherBlockQuantized", {{"block_size", 2}})
          .gives({uint8s({2, 2}, {0, 0, 0xA9, 0x07}), list({1}), floats({2, 2}, {0, 0, 1, 2})},
                 floats({1, 4}, {1, 2, -2, -16})));
}

TEST(BiasSoftmax, RepeatsTheBiasInsideOrOutside) {
  const Tensor x = noise({2, 2, 3}, 1);
  const auto check = [&](bool is_inner, const Tensor& bias) {
    return op("microsoft.BiasSoftmax", {{"axis", 2}, {"is_inner_broadcast", is_inner}})
        .gives({x, bias}, op("softmax").result({op("add").result({x, bias})}));
  };
  EXPECT_TRUE(check(true, noise({2, 1, 3}, 2)));
  EXPECT_TRUE(check(false, noise({1, 2, 3}, 3)));
}

TEST(FusedOps, EndInTheirActivation) {
  const Tensor one = filled({1, 1, 1}, 1);
  EXPECT_TRUE(matches(
      run_contributed("FusedConv",
                      {{"activation", "Clip"}, {"activation_params", std::vector<double>{0, 6}}},
                      {floats({1, 1, 3}, {-5, 1, 9}), one, vec({1}), filled({1, 1, 3}, 2)}),
      floats({1, 1, 3}, {0, 4, 6})));
  EXPECT_TRUE(matches(
      run_contributed("FusedGemm",
                      {{"activation", "LeakyRelu"}, {"activation_alpha", 0.5}, {"alpha", 3.0}},
                      {floats({2, 1}, {-2, 2}), filled({1, 1}, 1)}),
      floats({2, 1}, {-3, 6})));
  EXPECT_TRUE(matches(run_contributed("FusedMatMul", {{"transA", 1}, {"alpha", 0.5}},
                                      {floats({2, 1}, {2, 4}), floats({2, 1}, {1, 10})}),
                      floats({1, 1}, {21})));
}

TEST(QuantizedOps, ScaleTheirIntegerProducts) {
  const Tensor half = Tensor::of(0.5F);
  const Tensor a = uint8s({1, 2}, {3, 5});
  const Tensor b = int8s({2, 1}, {1, -2});
  EXPECT_TRUE(
      matches(run_contributed("QGemm", {{"alpha", 2.0}},
                              {a, half, uint8_scalar(1), b, half, int8s({}, {0}), int32s({10})}),
              floats({1, 1}, {2})));
  EXPECT_TRUE(matches(run_contributed("MatMulIntegerToFloat", {},
                                      {a, b, half, half, uint8_scalar(1), {}, vec({1})}),
                      floats({1, 1}, {-0.5})));
  EXPECT_TRUE(
      matches(run_contributed("DynamicQuantizeMatMul", {}, {floats({1, 2}, {255, 1.25}), b, half}),
              floats({1, 1}, {126.5})));
}

TEST(QuantizedOps, KeepTheDtypeAndLayoutOfTheirInput) {
  const Tensor one = Tensor::of(1.0F);
  const Tensor codes = int8s({1, 2, 1, 2}, {-2, 100, -4, 50});
  EXPECT_TRUE(matches(run_contributed("QLinearAdd", {}, {codes, one, {}, codes, one, {}, one}),
                      int8s({1, 2, 1, 2}, {-4, 127, -8, 100})));
  EXPECT_TRUE(matches(
      run_contributed("QLinearGlobalAveragePool", {{"channels_last", 1}}, {codes, one, {}, one}),
      int8s({1, 1, 1, 2}, {-3, 75})));
}

TEST(MatMulNBits, KeepsTheOtherTermsBesideAnOutlierOfWeight0) {
  std::vector<float> x(16, 1);
  x[0] = 1e30F;
  std::vector<std::uint8_t> codes(8, 0x99);
  codes[0] = 0x98;
  EXPECT_TRUE(matches(run_contributed("MatMulNBits", {{"K", 16}, {"N", 1}, {"block_size", 16}},
                                      {floats({1, 16}, x), Tensor::of({1, 1, 8}, codes), vec({1})}),
                      floats({1, 1}, {15})));
}

}  // namespace
}  // namespace opdock::test
