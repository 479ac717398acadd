// Matmuls with int4 weights.
#include "quantized_tensors.hpp"

namespace opdock::test {
namespace {

struct Int4Matmul {
  Value operator()(TestGraph& s) const { return of(s, s.input(input)); }

  Value of(TestGraph& s, Value x) const {
    const std::int64_t blocks = (input.back() + block_size - 1) / block_size;
    Value zero_points;
    if (zeros == DType::uint8) {
      zero_points = s.constant(int8_noise(zeros, {columns, (blocks + 1) / 2}));
    } else if (zeros != DType::unknown) {
      zero_points = s.weight({columns, blocks}, 0, 15);
    }
    return s.add("microsoft.MatMulNBits",
                 {x, s.constant(int8_noise(DType::uint8, {columns, blocks, block_size * bits / 8})),
                  s.weight({columns * blocks}, -0.02, 0.02), zero_points, Value(),
                  has_bias ? s.weight({columns}) : Value()},
                 {{"K", input.back()}, {"N", columns}, {"block_size", block_size}, {"bits", bits}});
  }

  Shape input;
  std::int64_t columns;
  std::int64_t block_size = 16;
  DType zeros = DType::unknown;
  bool has_bias = false;
  std::int64_t bits = 4;
};

TEST_P(Cpu, MultipliesByInt4Weights) {
  const std::vector<Int4Matmul> table{{{64}, 1, 32},
                                      {{1, 1, 96}, 150, 32, DType::uint8, true},
                                      {{2, 43}, 17, 16, DType::float32},
                                      {{3, 5}, 64, 128, DType::uint8},
                                      {{4, 4, 48}, 67},
                                      {{17, 43}, 67, 16, DType::uint8, true},
                                      {{20, 600}, 9, 64, DType::float32},
                                      {{540, 16}, 34}};
  expect_each(table, "cpu:int4_linear");
  expect_each(std::vector{table[1], table[2]}, "cpu:int4_linear", 1, DType::float16);
  EXPECT_TRUE(test_case(Int4Matmul{{0, 16}, 3}).agrees());
}

TEST_P(Cpu, TakesInWhatFollowsAnInt4Matmul) {
  for (const std::int64_t rows : {2, 30}) {
    const Int4Matmul layer{{rows, 32}, 70};
    const std::vector<Body> table{
        [&](TestGraph& s) { return (layer(s) + s.weight({70})).apply("leakyrelu"); },
        [&](TestGraph& s) { return (layer(s) + s.input({rows, 70})).apply("relu"); },
        [&](TestGraph& s) { return layer.of(s, s.hostile_input(layer.input)); }};
    for (const Body& body : table) {
      EXPECT_TRUE(test_case(body).becomes({"cpu:int4_linear"})) << "row " << &body - table.data();
    }
    EXPECT_TRUE(test_case([&](TestGraph& s) { return layer(s) + s.weight({rows, 1}); }).agrees());
  }
}

TEST_P(Cpu, UnpacksWeightsOfOtherWidths) {
  expect_each(std::vector<Int4Matmul>{{.input = {2, 32}, .columns = 5, .bits = 8},
                                      {.input = {2, 32}, .columns = 5, .bits = 2},
                                      {{2, 32}, 5, 4}},
              "cpu:int4_linear", 0);
}

struct BlockedMatmul {
  Value operator()(TestGraph& s) const {
    const auto int4_weights = [&](const Shape& shape) {
      const float lowest = dtype == DType::int4 ? -8 : 0;
      const Tensor bytes = integer_noise(DType::int8, shape, lowest, lowest + 15);
      const Tensor narrow(dtype, shape);
      std::copy_n(bytes.bytes(), bytes.size(), narrow.bytes());
      return s.constant(narrow);
    };
    const Shape shape = is_transposed ? Shape{19, 40} : Shape{40, 19};
    Shape blocks = shape;
    blocks[axis] = (shape[axis] + block_size - 1) / block_size;
    const Value weights =
        s.add("dequantize",
              {int4_weights(shape), s.weight(blocks), has_zeros ? int4_weights(blocks) : Value()},
              {{"axis", axis}, {"block_size", block_size}});
    return product(s.input({2, 3, 40}), weights, {{"transpose_b", is_transposed}});
  }

  DType dtype;
  bool has_zeros;
  bool is_transposed = false;
  std::int64_t axis = 0;
  std::int64_t block_size = 16;
};

TEST_P(Cpu, KeepsDequantizedBlocksOfFourBitsPacked) {
  for (const DType dtype : {DType::int4, DType::uint4}) {
    for (const BlockedMatmul& row :
         {BlockedMatmul{dtype, false}, {dtype, true}, {dtype, true, true, 1}}) {
      EXPECT_TRUE(TestCase(start(true), row).becomes({"cpu:int4_linear"}));
    }
    for (const BlockedMatmul& row : {BlockedMatmul{dtype, true, false, 1},
                                     {dtype, true, true, 0},
                                     {dtype, false, false, 0, 5}}) {
      EXPECT_TRUE(TestCase(start(true), row).lacks("cpu:int4_linear"));
    }
  }
}

}  // namespace
}  // namespace opdock::test
