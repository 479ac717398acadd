// Quantize and dequantize, alone and around the layers of QDQ graphs.
#include "quantized_tensors.hpp"

namespace opdock::test {
namespace {

TEST_P(Cpu, QuantizesWithTheArithmeticBeforeIt) {
  const std::vector<Body> table{
      [](TestGraph& s) { return quantized(s, s.hostile_input({3, 701}), 0.003); },
      [](TestGraph& s) { return quantized(s, s.input({5}), 0, DType::uint8); },
      [](TestGraph& s) {
        return quantized(s, (dequantized(s, {3, 900}) - dequantized(s, {900})).apply("relu"));
      },
      [](TestGraph& s) { return quantized(s, s.input({4, 1}) * dequantized(s, {2, 1, 19})); }};
  for (const Body& body : table) {
    EXPECT_TRUE(test_case(body).runs("cpu:quantize")) << "row " << &body - table.data();
  }
  EXPECT_TRUE(test_case(table[2]).becomes({"cpu:quantize"}));
}

TEST_P(Cpu, KeepsFloatsThatHaveAnotherReader) {
  const std::vector<Body> table{
      [](TestGraph& s) { return quantized(s, s.fetch(dequantized(s, {37}, DType::int8))); },
      [](TestGraph& s) { return quantized(s, s.fetch(dequantized(s, {37}).apply("relu"))); }};
  expect_each(table, "cpu:dequantize");
}

TEST_P(Cpu, QuantizesAlongAnAxisAndInBlocks) {
  struct Granularity {
    Shape parameters;
    std::int64_t axis;
    std::int64_t block_size = 0;
  };
  const Shape shape{3, 70, 83};
  const std::vector<Granularity> table{
      {{}, 1}, {{3}, 0}, {{70}, 1}, {{83}, -1}, {{3, 3, 83}, 1, 32}, {{3, 70, 6}, 2, 16}};
  for (const Granularity& row : table) {
    for (const DType dtype : {DType::uint8, DType::int8}) {
      const auto body = [&](TestGraph& s) {
        const Value scales = s.feed(noise(row.parameters, 1, 0.002, 0.01));
        const Value zeros = s.constant(int8_noise(dtype, row.parameters));
        Properties properties{{"axis", row.axis}, {"block_size", row.block_size}};
        const Value bytes = s.add("quantize", {s.hostile_input(shape), scales, zeros}, properties);
        s.fetch(s.add("dequantize", {s.fetch(bytes), scales, zeros}, properties));
        s.fetch(s.add("dequantize", {bytes, scales, s.constant(quantized_scalar(dtype, 5))},
                      properties));
        properties.push_back({"to", to_string(dtype)});
        return s.add("quantize", {s.hostile_input(shape), scales}, properties);
      };
      EXPECT_TRUE(test_case(body).agrees()) << message(row.parameters, " ", dtype);
      EXPECT_EQ(test_case(body).run().steps,
                (Steps{"cpu:quantize", "cpu:quantize", "cpu:dequantize", "cpu:dequantize"}));
    }
  }
}

TEST_P(Cpu, LeavesOneScaleForManyZeroPointsToThePortableKernel) {
  const auto body = [](TestGraph& s) {
    return s.add("dequantize", {s.feed(int8_noise(DType::uint8, {2, 3})), s.number(0.5),
                                s.constant(int8_noise(DType::uint8, {3}))});
  };
  EXPECT_TRUE(test_case(body).becomes({"dequantize"}));
}

TEST_P(Cpu, QuantizesDynamically) {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor late_nan = noise({9000}, 1);
  late_nan.values<float>()[5000] = -std::numeric_limits<float>::quiet_NaN();
  for (const Tensor& x : {noise({3, 7001}, 1, -3, 9), noise({33}, 2, 1, 2), noise({5}, 3, -9, -8),
                          floats({2}, {0, -0.0F}), floats({0, 2}, {}), floats({}, {4}),
                          floats({3}, {1, infinity, -2}), late_nan}) {
    const auto body = [&](TestGraph& s) {
      const Value input = s.feed(x);
      const Values results = input.graph().add("dynamic_quantize", {input}, {}, 3);
      s.fetch(results[1] * 1e3);
      s.fetch(results[2]);
      return results[0];
    };
    EXPECT_TRUE(test_case(body).runs("cpu:dynamic_quantize")) << message(x.shape());
  }
}

Value dequantized_weights(TestGraph& s, const Shape& shape, std::int64_t axis) {
  return s.add(
      "dequantize",
      {s.constant(int8_noise(DType::int8, shape)), s.constant(exact_scales(shape[axis], 1.0F / 64)),
       s.constant(integer_noise(DType::int8, {shape[axis]}, -9, 9))},
      {{"axis", axis}});
}

/// In the units of the sums, if `scale` is 1 / 512.
Value dequantized_bias(TestGraph& s, std::int64_t count, float scale = 1.0F / 512) {
  return s.add("dequantize",
               {s.constant(integer_noise(DType::int32, {count}, -9000, 9000)),
                s.constant(exact_scales(count, scale))},
               {{"axis", 0}});
}

Value convolved(TestGraph& s, Value bias, std::int64_t axis = 0) {
  return s.add("convolution",
               {dequantized(s, {2, 6, 5, 5}), dequantized_weights(s, {6, 6, 3, 3}, axis), bias},
               {{"padding", "same_upper"}});
}

Value multiplied(TestGraph& s, std::int64_t axis, const Properties& properties = {}) {
  return product(dequantized(s, {9, 9}, DType::int8), dequantized_weights(s, {9, 9}, axis),
                 properties);
}

TEST_P(Cpu, RunsQdqLayersInInt8) {
  const std::vector<Body> filters{
      [](TestGraph& s) { return quantized(s, convolved(s, dequantized_bias(s, 6)), 4); },
      [](TestGraph& s) { return quantized(s, convolved(s, dequantized_bias(s, 6, 0.25)), 4); },
      [](TestGraph& s) { return quantized(s, convolved(s, {}).apply("relu"), 4, DType::uint8); },
      [](TestGraph& s) { return convolved(s, s.weight({6})); }};
  for (const Body& body : filters) {
    EXPECT_TRUE(TestCase(start(true), body).becomes({"permute", "cpu:int8_convolution", "permute"}))
        << "row " << &body - filters.data();
  }
  const std::vector<Body> products{
      [](TestGraph& s) { return quantized(s, multiplied(s, 1) + dequantized_bias(s, 9), 4); },
      [](TestGraph& s) { return multiplied(s, 0, {{"transpose_b", true}}) + s.weight({9}); }};
  for (const Body& body : products) {
    EXPECT_TRUE(TestCase(start(true), body).becomes({"cpu:int8_linear"}));
  }
}

TEST_P(Cpu, SplitsInt8WeightsForSeveralMatmuls) {
  for (const std::int64_t axis : {1, 0}) {
    const auto body = [&](TestGraph& s) {
      const Value x = dequantized(s, {5, 60});
      const Value weights = dequantized_weights(s, {60, 60}, axis);
      const Values parts =
          x.graph().add("split", {weights, x.graph().integers({20, 40})}, {{"axis", -1}}, 2);
      s.fetch(product(x, parts[0]));
      return product(x, parts[1]);
    };
    EXPECT_TRUE(TestCase(start(true), body).runs("cpu:int8_linear", axis == 1 ? 2 : 0));
  }
}

TEST_P(Cpu, KeepsQdqLayersInFloatsWhereInt8WouldDiffer) {
  const std::vector<Body> table{
      [](TestGraph& s) { return convolved(s, {}, 1); },
      [](TestGraph& s) { return multiplied(s, 0); },
      [](TestGraph& s) { return multiplied(s, 1, {{"transpose_b", true}}); },
      [](TestGraph& s) { return multiplied(s, 1, {{"transpose_a", true}}); },
      [](TestGraph& s) { return product(s.input({2, 9}), dequantized_weights(s, {9, 9}, 1)); },
      [](TestGraph& s) {
        const Value x = s.add("dequantize", {s.feed(int8_noise(DType::uint8, {2, 9})),
                                             s.constant(exact_scales(9, 1))});
        return product(x, dequantized_weights(s, {9, 9}, 1));
      },
      // The sum is beyond int32.
      [](TestGraph& s) {
        const Tensor largest = integer_noise(DType::uint8, {1, 40000}, 255, 255);
        return product(s.add("dequantize", {s.feed(largest), s.number(1)}),
                       s.add("dequantize", {s.constant(largest), s.number(1)}),
                       {{"transpose_b", true}});
      }};
  for (const Body& body : table) {
    const TestCase tuned(start(true), body);
    EXPECT_TRUE(tuned.lacks("cpu:int8_linear")) << "row " << &body - table.data();
    EXPECT_EQ(tuned.run().steps.count("cpu:int8_convolution"), 0);
  }
}

}  // namespace
}  // namespace opdock::test
