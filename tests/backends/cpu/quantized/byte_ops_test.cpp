// The ops that stay in 8 bits between layers, against the portable kernels.
#include "quantized_tensors.hpp"

namespace opdock::test {
namespace {

constexpr std::array both_signs{DType::uint8, DType::int8};

Value every_byte(TestGraph& s, DType dtype) {
  const Tensor bytes(dtype, {3, 99});
  for (std::int64_t index = 0; index < bytes.size(); ++index) {
    bytes.bytes()[index] = static_cast<std::byte>(index);
  }
  return s.feed(bytes);
}

/// As ONNX Runtime's quantiser writes it, with the sigmoid quantised too.
Value quantized_silu(TestGraph& s, Value bytes, DType dtype) {
  const Value x = dequantized(s, bytes, dtype, 0.05);
  const Value gate = quantized(s, x.apply("sigmoid"), 0.0081, dtype, 0);
  return quantized(s, x * dequantized(s, gate, dtype, 0.0081, 0), 0.031, dtype, 11);
}

TEST_P(Cpu, LooksUpFunctionsOfOneInt8Tensor) {
  for (const DType dtype : both_signs) {
    const auto x = [dtype](TestGraph& s) {
      return dequantized(s, every_byte(s, dtype), dtype, 0.125);
    };
    const std::vector<Body> table{
        // Every odd integer is a tie.
        [&](TestGraph& s) { return quantized(s, x(s)); },
        [&](TestGraph& s) { return quantized(s, x(s), 0.125, DType::int8, -51); },
        [&](TestGraph& s) { return quantized(s, s.number(3) - x(s).apply("abs")); },
        [&](TestGraph& s) { return quantized(s, x(s).apply("log"), 0.02, DType::uint8); },
        [&](TestGraph& s) { return quantized_silu(s, every_byte(s, dtype), dtype); }};
    for (const Body& body : table) {
      EXPECT_TRUE(test_case(body).becomes({"cpu:int8_lookup"})) << "row " << &body - table.data();
    }
  }
}

TEST_P(Cpu, LooksUpEachResultThatIsRead) {
  const auto branches = [](TestGraph& s) {
    const Value x = s.fetch(dequantized(s, {70}));
    return quantized(s,
                     dequantized(s, s.fetch(quantized(s, x.apply("relu"))), DType::int8, 0.5) + x);
  };
  EXPECT_TRUE(test_case(branches).runs("cpu:int8_lookup", 2));
  const auto long_chain = [](TestGraph& s) {
    Value bytes = every_byte(s, DType::int8);
    for (int link = 0; link < 40; ++link) {
      bytes = quantized(s, -dequantized(s, bytes, DType::int8, 0.25, link % 3));
    }
    return bytes;
  };
  EXPECT_TRUE(test_case(long_chain).runs("cpu:int8_lookup", 3));
}

TEST_P(Cpu, LooksUpNothingThatReadsMoreThanOneTensor) {
  const std::vector<Body> table{
      [](TestGraph& s) { return quantized(s, dequantized(s, {4, 9}) * s.weight({9})); },
      [](TestGraph& s) { return quantized(s, dequantized(s, {9}) * s.weight({1, 1})); },
      [](TestGraph& s) { return quantized(s, dequantized(s, {9}) * s.input({})); },
      [](TestGraph& s) { return quantized(s, reduced(dequantized(s, {4, 9}), "max", {1})); },
      [](TestGraph& s) { return quantized(s, dequantized(s, {9}), 0.125, DType::uint8, 77); }};
  expect_each(table, "cpu:int8_lookup", 0);
}

TEST_P(Cpu, AddsAndMultipliesInt8) {
  const std::vector<Body> sums{
      [](TestGraph& s) {
        return quantized(s, (dequantized(s, {3, 900}) + dequantized(s, {900})).apply("relu"));
      },
      [](TestGraph& s) {
        const Value sum = dequantized(s, {5, 1}, DType::int8) + dequantized(s, {1, 33});
        return quantized(s, s.add("minimum", {sum, s.number(-1.3)}), 0.07, DType::uint8, 200);
      },
      [](TestGraph& s) { return quantized(s, dequantized(s, {0, 2}) + dequantized(s, {2})); }};
  expect_each(sums, "cpu:int8_add");
  const auto product = [](double scale) {
    return [scale](TestGraph& s) {
      return quantized(s, dequantized(s, {2, 7, 40}) * dequantized(s, {2, 1, 40}), scale);
    };
  };
  EXPECT_TRUE(test_case(product(1.7)).becomes({"cpu:int8_mul"}));
  for (const double scale : {-1.7, 0.0, 1e-40}) {
    EXPECT_TRUE(test_case(product(scale)).becomes({"cpu:quantize"})) << scale;
  }
}

TEST_P(Cpu, MovesInt8WithoutDequantizing) {
  using Move = std::function<Value(TestGraph&, Value)>;
  const std::vector<Move> table{
      [](TestGraph&, Value x) { return permuted(x, {0, 3, 1, 2}); },
      [](TestGraph&, Value x) {
        return permuted(x.apply("reshape", {{"shape", Shape{-1, 5}}}), {1, 0});
      },
      [](TestGraph& s, Value x) {
        const Values parts = x.graph().add("split", {x}, {{"axis", 1}}, 2);
        s.fetch(quantized(s, parts[0]));
        return parts[1];
      },
      [](TestGraph& s, Value x) {
        return s.add("resize", {x, s.constant(floats({4}, {1, 1, 2, 1.5}))});
      },
      [](TestGraph& s, Value x) {
        const Value other = dequantized(s, {2, 4, 3, 70}, DType::int8);
        return s.add("concat", {x, other, s.input({2, 4, 3, 1})}, {{"axis", -1}});
      }};
  for (const Move& move : table) {
    const auto body = [&](TestGraph& s) {
      return quantized(s, move(s, dequantized(s, {2, 4, 3, 5})));
    };
    EXPECT_TRUE(test_case(body).lacks("cpu:dequantize")) << "row " << &move - table.data();
  }
  const auto interpolated = [](TestGraph& s) {
    return quantized(s, s.add("resize", {dequantized(s, {2, 4}), s.constant(floats({2}, {1, 2}))},
                              {{"mode", "linear"}}));
  };
  EXPECT_TRUE(test_case(interpolated).runs("cpu:dequantize"));
}

TEST_P(Cpu, RequantizesThePartsOfAConcatenation) {
  const std::vector<std::pair<Shape, Shape>> table{
      {{900, 16}, {900, 70}}, {{2, 50001}, {2, 20000}}, {{3, 0}, {3, 5}}, {{0, 4}, {0, 5}}};
  for (const auto& shapes : table) {
    const auto body = [&](TestGraph& s) {
      const Value same =
          dequantized(s, s.feed(int8_noise(DType::int8, shapes.first)), DType::int8, 0.25, 3);
      return quantized(s, s.add("concat", {same, dequantized(s, shapes.second)}, {{"axis", 1}}));
    };
    EXPECT_TRUE(test_case(body).becomes({"cpu:int8_concat"})) << message(shapes.first);
  }
}

TEST_P(Cpu, PoolsInt8) {
  const std::vector<Properties> table{
      {{"window", Shape{3, 3}}, {"strides", Shape{2, 2}}, {"pads", Shape{1, 1, 1, 1}}},
      {{"window", Shape{2, 3}}, {"strides", Shape{3, 2}}, {"ceil_mode", true}},
      {{"window", Shape{2, 2}}, {"dilations", Shape{2, 3}}, {"padding", "same_lower"}},
      {{"window", Shape{1, 1}}, {"strides", Shape{4, 4}}}};
  for (const DType dtype : both_signs) {
    for (Properties properties : table) {
      properties.push_back({"kind", "max"});
      const auto body = [&](TestGraph& s) {
        const Value pooled = dequantized(s, {2, 70, 19, 22}, dtype).apply("pool", properties);
        return quantized(s, pooled, 0.125, dtype, 77);
      };
      EXPECT_TRUE(test_case(body).runs("cpu:int8_pool"));
    }
  }
  // A negative scale reverses the order.
  const auto reversed = [](TestGraph& s) {
    const Value x =
        dequantized(s, s.feed(int8_noise(DType::uint8, {1, 16, 4, 4})), DType::uint8, -1);
    return quantized(s, x.apply("pool", {{"kind", "max"}, {"window", Shape{2, 2}}}), -1,
                     DType::uint8, 77);
  };
  EXPECT_TRUE(test_case(reversed).lacks("cpu:int8_pool"));
}

TEST_P(Cpu, AveragesInt8AlongAdjacentAxes) {
  const std::vector<std::pair<Shape, Shape>> table{{{2, 5, 7, 7}, {2, 3}},
                                                   {{2, 40, 30, 70}, {1, 2}},
                                                   {{3, 70001}, {-1}},
                                                   {{40, 3}, {0, 1}},
                                                   {{2, 40, 0}, {1}}};
  for (const DType dtype : both_signs) {
    for (const auto& row : table) {
      const auto body = [&](TestGraph& s) {
        return reduced(dequantized(s, row.first, dtype), "mean", row.second);
      };
      EXPECT_TRUE(test_case(body).becomes({"cpu:int8_mean"})) << message(row.first);
    }
  }
  expect_each<Body>(
      {[](TestGraph& s) { return reduced(dequantized(s, {2, 40, 3, 40}), "mean", {1, 3}); },
       [](TestGraph& s) { return reduced(dequantized(s, {2, 40}), "mean", {}); },
       [](TestGraph& s) { return reduced(dequantized(s, {2, 0}), "mean", {1}); },
       [](TestGraph& s) { return reduced(dequantized(s, {2, 40}), "sum", {1}); }},
      "cpu:int8_mean", 0);
}

TEST_P(Cpu, FusesTablesAndAnInt8ResidualIntoALayer) {
  for (const DType dtype : both_signs) {
    for (const std::int64_t width : {3, 40}) {
      const auto body = [&](TestGraph& s) {
        const Value x = s.feed(int8_noise(dtype, {2, 8, 4, width}));
        const Value first = quantized_layer(s, x, dtype, {150, 8, 1, 1});
        const Value shortcut = dequantized(s, first, dtype, 0.03);
        const Value second = quantized_layer(s, first, dtype, {150, 150, 1, 1}, {}, 0.2);
        const Value sum =
            shortcut + dequantized(s, quantized_silu(s, second, dtype), dtype, 0.031, 11);
        return quantized_silu(s, quantized(s, sum.apply("relu"), 0.04, dtype), dtype);
      };
      EXPECT_TRUE(
          TestCase(start(true), body)
              .becomes({"permute", "cpu:int8_convolution", "cpu:int8_convolution", "permute"}));
    }
  }
}

TEST_P(Cpu, BroadcastsAnInt8ResidualAndKeepsWhatIsFetched) {
  const auto layer = [](TestGraph& s, const Shape& input) {
    return quantized_layer(s, s.feed(int8_noise(DType::uint8, input)), DType::uint8, {5, 8, 3, 3});
  };
  const std::vector<std::pair<Shape, Shape>> shapes{{{2, 8, 4, 3}, {1, 5, 4, 3}},
                                                    {{1, 8, 4, 3}, {2, 5, 4, 3}},
                                                    {{2, 8, 1, 3}, {2, 5, 4, 1}},
                                                    {{2, 8, 4, 3}, {2, 1, 4, 3}}};
  for (const auto& row : shapes) {
    const auto body = [&](TestGraph& s) {
      return quantized(
          s, dequantized(s, row.second) * dequantized(s, layer(s, row.first), DType::uint8, 0.01));
    };
    EXPECT_TRUE(test_case(body).agrees()) << message(row.first, " ", row.second);
  }
  const auto fetched = [&](TestGraph& s) {
    return quantized_silu(s, s.fetch(layer(s, {1, 8, 4, 3})), DType::uint8);
  };
  EXPECT_TRUE(test_case(fetched).runs("cpu:int8_lookup"));
}

}  // namespace
}  // namespace opdock::test
