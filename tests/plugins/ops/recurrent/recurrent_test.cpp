// RNN, GRU and LSTM with one hidden unit, whose results can be worked out by hand.
#include <cmath>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// With these activations and weights of 1, an RNN sums its input over time.
Property linear(std::size_t count) { return std::vector<std::string>(count, "Affine"); }

Tensor ones(const Shape& shape) { return filled(shape, 1); }

TEST(Rnn, RunsBothWaysWithinEachLength) {
  const SingleOp layer =
      onnx("RNN", 14, {{"direction", "bidirectional"}, {"activations", linear(2)}});
  const Tensor x = floats({3, 2, 1}, {1, 10, 2, 20, 3, 30});
  EXPECT_TRUE(layer.gives_all({x, ones({2, 1, 1}), ones({2, 1, 1}), {}, int32s({3, 2})},
                              {floats({3, 2, 2, 1}, {1, 10, 6, 30, 3, 30, 5, 20, 6, 0, 3, 0}),
                               floats({2, 2, 1}, {6, 30, 6, 30})}));
  EXPECT_TRUE(layer.refuses({x, ones({2, 1, 1}), ones({2, 1, 1}), {}, int32s({4, 2})},
                            "length 4 is out of range"));
}

TEST(Rnn, TakesTheBatchFirst) {
  EXPECT_TRUE(onnx("RNN", 14, {{"layout", 1}, {"direction", "reverse"}, {"activations", linear(1)}})
                  .gives_all({counting({2, 3, 1}),
                              ones({1, 1, 1}),
                              ones({1, 1, 1}),
                              {},
                              {},
                              floats({2, 1, 1}, {10, 20})},
                             {floats({2, 3, 1, 1}, {13, 13, 12, 32, 29, 25}),
                              floats({2, 1, 1}, {13, 32})}));
}

TEST(Rnn, KeepsItsInitialStateOverNoSteps) {
  EXPECT_TRUE(onnx("RNN", 14).gives_all(
      {ones({0, 2, 1}), ones({1, 3, 1}), ones({1, 3, 3}), {}, {}, counting({1, 2, 3})},
      {ones({0, 1, 2, 3}), counting({1, 2, 3})}));
}

TEST(Rnn, AddsUpHalvesInSinglePrecision) {
  const auto half = [](const Tensor& tensor) { return tensor.cast(DType::bfloat16); };
  const Tensor weight = half(ones({1, 1, 1}));
  const Tensor sums = onnx("RNN", 22, {{"activations", linear(1)}})
                          .result({half(ones({512, 1, 1})), weight, weight});
  EXPECT_EQ(sums.dtype(), DType::bfloat16);
  EXPECT_EQ(sums.to_vector<float>().back(), 512);
}

TEST(Rnn, RefusesWhatDoesNotFit) {
  const std::vector<Tensor> inputs(3, ones({1, 1, 1}));
  EXPECT_TRUE(onnx("RNN", 14, {{"activations", texts({"Mish"})}}).refuses(inputs, "'Mish'"));
  EXPECT_TRUE(onnx("RNN", 14, {{"activations", linear(3)}}).refuses(inputs, "1 activations"));
  EXPECT_TRUE(onnx("RNN", 14, {{"direction", "sideways"}}).refuses(inputs, "sideways"));
}

TEST(Gru, ResetsBeforeOrAfterItsProduct) {
  // The update gate is 0 and the reset gate 0.5; the candidate has weight 1 and bias 4.
  const std::vector<Tensor> inputs{ones({1, 1, 1}),
                                   floats({1, 3, 1}, {0, 0.5, 0}),
                                   floats({1, 3, 1}, {0, 0, 1}),
                                   floats({1, 6}, {0, 0, 0, 0, 0, 4}),
                                   {},
                                   filled({1, 1, 1}, 2)};
  for (const auto& [after, expected] : {std::pair{0, 5.0F}, std::pair{1, 3.0F}}) {
    EXPECT_TRUE(onnx("GRU", 14, {{"activations", linear(2)}, {"linear_before_reset", after}})
                    .gives(inputs, filled({1, 1, 1, 1}, expected)));
  }
}

TEST(Lstm, ClipsItsGatesAndCouplesInputAndForget) {
  // The input gate is 0.25, and the output gate and the candidate are clipped to 2.
  const Tensor weights = floats({1, 4, 1}, {0.25, 7, 9, 5});
  EXPECT_TRUE(
      onnx("LSTM", 14, {{"activations", linear(3)}, {"clip", 2.0}, {"input_forget", 1}})
          .gives_all({ones({1, 1, 1}), weights, weights, {}, {}, {}, filled({1, 1, 1}, 4)},
                     {filled({1, 1, 1, 1}, 7), filled({1, 1, 1}, 7), filled({1, 1, 1}, 3.5)}));
}

TEST(Lstm, GivesAlphasOnlyToActivationsThatHaveOne) {
  const SingleOp layer = onnx("LSTM", 14,
                              {{"activations", texts({"Relu", "LeakyRelu", "ScaledTanh"})},
                               {"activation_alpha", std::vector{0.5, 3.0}},
                               {"activation_beta", std::vector{0.25}}});
  const Tensor weights = floats({1, 4, 1}, {1, 1, 1, -4});
  EXPECT_TRUE(
      layer.gives({ones({1, 1, 1}), weights, weights}, filled({1, 1, 1, 1}, 3 * std::tanh(-0.5F))));
}

}  // namespace
}  // namespace opdock::test
