#include "support/single_op.hpp"

namespace opdock::test {
namespace {

TEST(Quantize, RoundsTiesToEvenBeforeAddingTheZeroPoint) {
  EXPECT_TRUE(onnx("QuantizeLinear", 10)
                  .gives({vec({1, 3, 5, -1e30F, infinite}), Tensor::of(2.0F), uint8_scalar(1)},
                         uint8s({5}, {1, 3, 3, 0, 255})));
}

TEST(Quantize, TakesItsDtypeFromTheAttributeOrTheZeroPoint) {
  const Tensor x = vec({-3, 300});
  const Tensor one = Tensor::of(1.0F);
  EXPECT_TRUE(
      onnx("QuantizeLinear", 21, {{"output_dtype", 0}}).gives({x, one}, uint8s({2}, {0, 255})));
  const SingleOp to_int8 = onnx("QuantizeLinear", 21, {{"output_dtype", 3}});
  EXPECT_TRUE(to_int8.gives({x, one}, int8s({2}, {-3, 127})));
  EXPECT_TRUE(to_int8.refuses({x, one, uint8_scalar(0)}, "the zero point is uint8"));
}

TEST(Quantize, DividesInTheGivenPrecision) {
  EXPECT_TRUE(
      onnx("QuantizeLinear", 23, {{"output_dtype", 5}, {"precision", 10}})
          .gives({vec({2049}), Tensor::of(1.0F)}, Tensor::of(std::vector<std::int16_t>{2048})));
}

TEST(Dequantize, TheLastBlockMayBeShort) {
  const SingleOp blocked = onnx("DequantizeLinear", 21, {{"axis", -1}, {"block_size", 2}});
  const Tensor codes = int8s({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(blocked.gives({codes, floats({2, 2}, {1, 10, 2, 20})},
                            floats({2, 3}, {1, 2, 30, 8, 10, 120})));
  EXPECT_TRUE(blocked.refuses({codes, filled({2, 3}, 1)}, "have shape [2, 2]"));
  EXPECT_TRUE(onnx("DequantizeLinear", 13).refuses({codes, vec({1, 2})}, "have shape [3]"));
}

TEST(DynamicQuantize, ZerosAndEmptyTensorsGetScaleOne) {
  for (const std::int64_t size : {0, 3}) {
    EXPECT_TRUE(onnx("DynamicQuantizeLinear", 11)
                    .gives_all({filled({size}, 0)}, {Tensor::zeros(DType::uint8, {size}),
                                                     Tensor::of(1.0F), uint8_scalar(0)}));
  }
}

TEST(IntegerProducts, StayExactBeyondTheReachOfFloat32) {
  constexpr std::int32_t depth = 9 * 111;
  const auto full = [](const Shape& shape) { return filled(shape, 255).cast(DType::uint8); };
  const std::vector<std::int32_t> sum{depth * 255 * 255};
  EXPECT_TRUE(onnx("MatMulInteger", 10)
                  .gives({full({1, depth}), full({depth, 1})}, Tensor::of({1, 1}, sum)));
  EXPECT_TRUE(
      onnx("ConvInteger", 10)
          .gives({full({1, 111, 3, 3}), full({1, 111, 3, 3})}, Tensor::of({1, 1, 1, 1}, sum)));
}

TEST(IntegerProducts, ConvolutionOfManyChannelsEqualsThatInInt32) {
  const Tensor x = noise({1, 32, 12, 12}, 1, 0, 256).cast(DType::uint8);
  const Tensor w = noise({32, 32, 3, 3}, 2, -128, 128).cast(DType::int8);
  EXPECT_TRUE(
      onnx("ConvInteger", 10)
          .gives({x, w}, op("convolution").result({x.cast(DType::int32), w.cast(DType::int32)})));
}

TEST(IntegerProducts, ZeroPointsGoByRowAndByColumn) {
  const Tensor a = uint8s({2, 2}, {1, 2, 5, 7});
  const Tensor b = int8s({2, 2}, {1, 0, 0, 1});
  EXPECT_TRUE(onnx("MatMulInteger", 10)
                  .gives({a, b, uint8s({2}, {1, 5}), int8s({2}, {0, -1})},
                         Tensor::of<std::int32_t>({2, 2}, {0, 2, 0, 4})));
  EXPECT_TRUE(
      onnx("MatMulInteger", 10).refuses({a, b, uint8s({1, 2}, {1, 5})}, "does not fit the rows"));
}

TEST(IntegerProducts, PaddingStandsForTheZeroPoint) {
  const Tensor one = Tensor::of(1.0F);
  EXPECT_TRUE(onnx("QLinearConv", 10, {{"pads", Shape{1, 1}}})
                  .gives({uint8s({1, 1, 2}, {11, 12}), one, uint8_scalar(10),
                          int8s({2, 1, 2}, {1, 1, 3, 3}), vec({1, 2}), int8s({2}, {0, 1}), one,
                          uint8_scalar(100), int32s({0, -5})},
                         uint8s({1, 2, 3}, {101, 103, 102, 94, 102, 98})));
}

TEST(QuantizedMatmul, TakesOneScaleOfAnyRankAsANumber) {
  EXPECT_TRUE(op("quantized_matmul")
                  .gives({int8s({2}, {1, 2}), int8s({2}, {3, 4}), floats({1, 1, 1}, {0.5}),
                          floats({1}, {4})},
                         floats({}, {22})));
}

}  // namespace
}  // namespace opdock::test
