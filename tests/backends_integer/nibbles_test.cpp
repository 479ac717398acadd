// Products with 4-bit weights.
#include "codes.hpp"

namespace opdock::test {
namespace {

struct NibbleProduct {
  Value operator()(TestGraph& s) const { return of(s, s.input(input)); }

  Value of(TestGraph& s, Value x) const {
    const std::int64_t blocks = (input.back() + block_size - 1) / block_size;
    Value zero_points;
    if (zeros == DType::uint8) {
      zero_points = s.constant(codes(zeros, {columns, (blocks + 1) / 2}));
    } else if (zeros != DType::unknown) {
      zero_points = s.weight({columns, blocks}, 0, 15);
    }
    return s.add("microsoft.MatMulNBits",
                 {x, s.constant(codes(DType::uint8, {columns, blocks, block_size * bits / 8})),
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

TEST_P(Cpu, MultipliesByNibbles) {
  const std::vector<NibbleProduct> table{{{64}, 1, 32},
                                         {{1, 1, 96}, 150, 32, DType::uint8, true},
                                         {{2, 43}, 17, 16, DType::float32},
                                         {{3, 5}, 64, 128, DType::uint8},
                                         {{4, 4, 48}, 67},
                                         {{17, 43}, 67, 16, DType::uint8, true},
                                         {{20, 600}, 9, 64, DType::float32},
                                         {{540, 16}, 34}};
  expect_each(table, "cpu:nibble_linear");
  expect_each(std::vector{table[1], table[2]}, "cpu:nibble_linear", 1, DType::float16);
  EXPECT_TRUE(test_case(NibbleProduct{{0, 16}, 3}).agrees());
}

TEST_P(Cpu, TakesInWhatFollowsAProductWithNibbles) {
  for (const std::int64_t rows : {2, 30}) {
    const NibbleProduct layer{{rows, 32}, 70};
    const std::vector<Body> table{
        [&](TestGraph& s) { return (layer(s) + s.weight({70})).apply("leakyrelu"); },
        [&](TestGraph& s) { return (layer(s) + s.input({rows, 70})).apply("relu"); },
        [&](TestGraph& s) { return layer.of(s, s.hostile_input(layer.input)); }};
    for (const Body& body : table) {
      EXPECT_TRUE(test_case(body).becomes({"cpu:nibble_linear"})) << "row " << &body - table.data();
    }
    EXPECT_TRUE(test_case([&](TestGraph& s) { return layer(s) + s.weight({rows, 1}); }).agrees());
  }
}

TEST_P(Cpu, UnpacksWeightsOfOtherWidths) {
  expect_each(std::vector<NibbleProduct>{{.input = {2, 32}, .columns = 5, .bits = 8},
                                         {.input = {2, 32}, .columns = 5, .bits = 2},
                                         {{2, 32}, 5, 4}},
              "cpu:nibble_linear", 0);
}

struct BlockedProduct {
  Value operator()(TestGraph& s) const {
    const auto nibbles = [&](const Shape& shape) {
      const float lowest = dtype == DType::int4 ? -8 : 0;
      const Tensor bytes = codes_within(DType::int8, shape, lowest, lowest + 15);
      const Tensor narrow(dtype, shape);
      std::copy_n(bytes.bytes(), bytes.size(), narrow.bytes());
      return s.constant(narrow);
    };
    const Shape shape = is_transposed ? Shape{19, 40} : Shape{40, 19};
    Shape blocks = shape;
    blocks[axis] = (shape[axis] + block_size - 1) / block_size;
    const Value weights = s.add(
        "dequantize", {nibbles(shape), s.weight(blocks), has_zeros ? nibbles(blocks) : Value()},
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
    for (const BlockedProduct& row :
         {BlockedProduct{dtype, false}, {dtype, true}, {dtype, true, true, 1}}) {
      EXPECT_TRUE(TestCase(start(true), row).becomes({"cpu:nibble_linear"}));
    }
    for (const BlockedProduct& row : {BlockedProduct{dtype, true, false, 1},
                                      {dtype, true, true, 0},
                                      {dtype, false, false, 0, 5}}) {
      EXPECT_TRUE(TestCase(start(true), row).lacks("cpu:nibble_linear"));
    }
  }
}

}  // namespace
}  // namespace opdock::test
