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
    return microsoft("BiasSoftmax", {{"axis", 2}, {"is_inner_broadcast", is_inner}})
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

// The expected values below are from ONNX Runtime 1.32.

TEST(FusedOps, Activations) {
  const Tensor x = floats({2, 2}, {-2, 0.5, 1, 3});
  const Tensor bias = vec({0.5, -1});
  EXPECT_TRUE(microsoft("Gelu").gives({x}, floats({2, 2}, {-0.0455, 0.34573, 0.84134, 2.996})));
  EXPECT_TRUE(
      microsoft("BiasGelu").gives({x, bias}, floats({2, 2}, {-0.10021, -0.15427, 1.3998, 1.9545})));
  EXPECT_TRUE(
      microsoft("FastGelu").gives({x, bias}, floats({2, 2}, {-0.10043, -0.15429, 1.3996, 1.9546})));
  EXPECT_TRUE(microsoft("QuickGelu", {{"alpha", 1.5}})
                  .gives({x}, floats({2, 2}, {-0.094852, 0.33959, 0.81757, 2.967})));
  EXPECT_TRUE(microsoft("TransposeMatMul", {{"transA", 1}, {"alpha", 0.5}})
                  .gives({x, counting({2, 2})}, floats({2, 2}, {1, 0.5, 3, 4.75})));
}

TEST(QuantizedOps, ElementwiseOnesRequantize) {
  const Tensor x = uint8s({2, 2}, {3, 120, 200, 255});
  const Tensor scale = Tensor::of(0.04F);
  const Tensor zero_point = uint8_scalar(120);
  const Tensor y_scale = Tensor::of(0.03F);
  const Tensor y_zero_point = uint8_scalar(100);
  EXPECT_TRUE(microsoft("QuantizeLinear")
                  .gives({vec({-1, 0.33, 9}), scale, zero_point}, uint8s({3}, {95, 128, 255})));
  EXPECT_TRUE(microsoft("DequantizeLinear")
                  .gives({x, scale, zero_point}, floats({2, 2}, {-4.68, 0, 3.2, 5.4})));
  EXPECT_TRUE(microsoft("QLinearLeakyRelu", {{"alpha", 0.25}})
                  .gives({x, scale, zero_point, y_scale, y_zero_point},
                         uint8s({2, 2}, {61, 100, 207, 255})));
  EXPECT_TRUE(microsoft("QLinearSigmoid")
                  .gives({x, scale, zero_point, y_scale, y_zero_point},
                         uint8s({2, 2}, {100, 117, 132, 133})));
  EXPECT_TRUE(microsoft("QLinearMul")
                  .gives({x, scale, zero_point, uint8s({2}, {130, 110}), scale, zero_point, y_scale,
                          y_zero_point},
                         uint8s({2, 2}, {38, 100, 143, 28})));
  EXPECT_TRUE(
      microsoft("QLinearWhere")
          .gives({Tensor::of<bool>({2, 2}, {true, false, true, false}), x, scale, zero_point,
                  uint8s({2, 2}, {1, 90, 2, 70}), y_scale, y_zero_point, y_scale, y_zero_point},
                 uint8s({2, 2}, {0, 90, 207, 70})));
  EXPECT_TRUE(microsoft("QLinearConcat", {{"axis", 0}})
                  .gives({y_scale, y_zero_point, x, scale, zero_point, uint8s({1, 2}, {7, 8}),
                          y_scale, y_zero_point},
                         uint8s({3, 2}, {0, 100, 207, 255, 7, 8})));
  EXPECT_TRUE(microsoft("QLinearSoftmax", {{"axis", -1}, {"opset", 13}})
                  .gives({uint8s({1, 3}, {100, 120, 140}), scale, zero_point,
                          Tensor::of(0.0039062F), uint8_scalar(0)},
                         uint8s({1, 3}, {31, 70, 155})));
}

TEST(QuantizedOps, Layers) {
  const Tensor x = uint8s({1, 1, 2, 3}, {3, 120, 77, 200, 255, 9});
  const Tensor scale = Tensor::of(0.04F);
  const Tensor zero_point = uint8_scalar(120);
  const Tensor y_scale = Tensor::of(0.07F);
  const Tensor y_zero_point = uint8_scalar(100);
  EXPECT_TRUE(
      microsoft("QLinearAveragePool", {{"kernel_shape", Shape{2, 2}}})
          .gives({x, scale, zero_point, y_scale, y_zero_point}, uint8s({1, 1, 1, 2}, {114, 97})));
  EXPECT_TRUE(microsoft("QLinearConv")
                  .gives({x, scale, zero_point, uint8s({1, 1, 1, 2}, {130, 110}), scale, zero_point,
                          y_scale, y_zero_point},
                         uint8s({1, 1, 2, 2}, {73, 110, 87, 156})));
  EXPECT_TRUE(microsoft("NhwcMaxPool", {{"kernel_shape", Shape{1, 2}}})
                  .gives({x}, uint8s({1, 1, 1, 3}, {200, 255, 77})));
  EXPECT_TRUE(microsoft("MatMulInteger16")
                  .gives({Tensor::of<std::int16_t>({1, 2}, {300, -2}),
                          Tensor::of<std::int16_t>({2, 1}, {200, 7})},
                         Tensor::of<std::int32_t>({1, 1}, {59986})));
  EXPECT_TRUE(
      microsoft("GatherBlockQuantized", {{"block_size", 16}})
          .gives({uint8s({2, 8}, {1, 1, 1, 1, 1, 1, 1, 1, 169, 7, 18, 240, 51, 132, 91, 108}),
                  list({1}), floats({2, 1}, {1, 0.5})},
                 floats({1, 16}, {0.5, 1, -0.5, -4, -3, -3.5, -4, 3.5, -2.5, -2.5, -2, 0, 1.5, -1.5,
                                  2, -1})));
}

TEST(QuantizedOps, LstmQuantizesItsInputs) {
  EXPECT_TRUE(microsoft("DynamicQuantizeLSTM", {{"hidden_size", 1}})
                  .gives_all({floats({1, 1, 2}, {0, 1}),
                              int8s({1, 2, 4}, {10, -20, 30, 40, 50, 60, -70, 80}),
                              int8s({1, 1, 4}, {1, 2, 3, 4}),
                              {},
                              {},
                              {},
                              {},
                              {},
                              vec({0.02}),
                              int8s({1}, {0}),
                              vec({0.02}),
                              int8s({1}, {0})},
                             {floats({1, 1, 1, 1}, {0.45149}), floats({1, 1, 1}, {0.45149}),
                              floats({1, 1, 1}, {0.67379})}));
}

}  // namespace
}  // namespace opdock::test
