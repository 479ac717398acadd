// int8 matmuls and convolutions, against the portable kernels.
#include "quantized/microkernels/kernels.hpp"
#include "quantized_tensors.hpp"

namespace opdock::test {
namespace {

constexpr DType u8 = DType::uint8;
constexpr DType s8 = DType::int8;

std::vector<Target> integer_targets() {
  std::vector<Target> targets;
  for (const cpu::quantized::QuantizedKernels* kernels : cpu::quantized::supported_kernels()) {
    if (kernels->name == kernels->family) {
      targets.push_back({std::string(kernels->family), "2"});
    }
  }
  return targets;
}

INSTANTIATE_TEST_SUITE_P(Targets, Cpu, testing::ValuesIn(integer_targets()),
                         testing::PrintToStringParamName());

Value sums(TestGraph& s, const Shape& a, std::int64_t columns) {
  return s.add("integer_matmul",
               {s.feed(int8_noise(u8, a)), s.constant(int8_noise(s8, {a.back(), columns})),
                s.feed(quantized_scalar(u8, 131))});
}

Value scaled(TestGraph& s, const Shape& a = {2, 9, 20}, std::int64_t columns = 21) {
  return as_float(sums(s, a, columns)) * s.weight({columns}, 1e-5, 2e-5);
}

TEST_P(Cpu, MultipliesEveryMixOfSignsAndZeroPoints) {
  for (const DType left : {u8, s8}) {
    for (const DType right : {u8, s8}) {
      for (const std::optional<Shape>& zeros : {std::optional<Shape>(), {Shape{}}, {Shape{70}}}) {
        const auto body = [&](TestGraph& s) {
          return s.add("integer_matmul",
                       {s.feed(int8_noise(left, {13, 38})), s.constant(int8_noise(right, {38, 70})),
                        zeros ? s.feed(quantized_scalar(left, left == u8 ? 255 : -77)) : Value(),
                        zeros ? s.constant(int8_noise(right, *zeros)) : Value()});
        };
        EXPECT_TRUE(test_case(body).becomes({"cpu:int8_linear"})) << message(left, " ", right);
      }
    }
  }
}

TEST_P(Cpu, NeverSaturatesOnTheLargestValues) {
  for (const int weight : {-128, -127, -65, 64, 65, 127}) {
    const auto body = [&](TestGraph& s) {
      return s.add("integer_matmul", {s.feed(integer_noise(u8, {2, 4096}, 255, 255)),
                                      s.constant(integer_noise(s8, {4096, 3}, weight, weight))});
    };
    EXPECT_EQ(test_case(body).run().outputs.at("output0").to_vector<int>(),
              std::vector<int>(6, 4096 * 255 * weight));
  }
}

TEST_P(Cpu, MultipliesRaggedShapes) {
  const std::vector<std::pair<Shape, std::int64_t>> table{
      {{1, 1}, 1},     {{7}, 17},     {{2, 3}, 33},   {{3, 64}, 49}, {{4, 5}, 64},
      {{2, 0, 8}, 16}, {{5, 6}, 130}, {{300, 9}, 15}, {{37, 8}, 8},  {{2, 3, 1, 12}, 5}};
  for (const auto& [a, columns] : table) {
    const auto body = [&a = a, columns = columns](TestGraph& s) { return sums(s, a, columns); };
    EXPECT_TRUE(test_case(body).agrees()) << message(a, " by ", columns);
  }
}

TEST_P(Cpu, TakesInWhatFollowsAnInt8Matmul) {
  const std::vector<Body> table{
      [](TestGraph& s) {
        return sums(s, {5, 8}, 19) + s.constant(int8_noise(s8, {19}).cast(DType::int32));
      },
      [](TestGraph& s) { return as_float(sums(s, {5, 8}, 19)); },
      [](TestGraph& s) { return s.input({}) * as_float(sums(s, {5, 8}, 19)); },
      [](TestGraph& s) { return (s.weight({21}) + scaled(s)).apply("leakyrelu"); },
      [](TestGraph& s) { return (scaled(s, {70, 12}, 80) + s.input({70, 80})).apply("abs"); },
      [](TestGraph& s) { return (scaled(s) + s.hostile_input({2, 9, 21})).apply("relu"); },
      [](TestGraph& s) {
        return s.add("quantize", {(scaled(s) + s.weight({21})).apply("relu"), s.number(0.011),
                                  s.constant(quantized_scalar(s8, -100))});
      },
      [](TestGraph& s) {
        return s.add("quantize", {scaled(s) + s.hostile_input({2, 9, 21}), s.number(0.02)});
      }};
  for (const Body& body : table) {
    EXPECT_TRUE(test_case(body).becomes({"cpu:int8_linear"})) << "row " << &body - table.data();
  }
}

TEST_P(Cpu, LeavesWhatOnlyLooksLikeTheEpilogueOfAMatmul) {
  const std::vector<Body> table{
      [](TestGraph& s) { return as_float(sums(s, {8, 8}, 8)) * s.weight({8, 1}); },
      [](TestGraph& s) { return as_float(sums(s, {8, 8}, 8)) * s.weight({1, 1, 8}); },
      [](TestGraph& s) { return as_float(sums(s, {8, 8}, 1)) * s.weight({8}); },
      [](TestGraph& s) { return as_float(s.fetch(sums(s, {8, 8}, 8))) * s.weight({8}); },
      [](TestGraph& s) { return sums(s, {8, 8}, 8).apply("cast", {{"to", DType::float64}}); },
      [](TestGraph& s) { return s.share(scaled(s)) + s.weight({21}); },
      [](TestGraph& s) { return scaled(s) - s.weight({21}); },
      [](TestGraph& s) { return scaled(s) + s.weight({}); },
      [](TestGraph& s) { return scaled(s) + s.input({1, 9, 21}); },
      [](TestGraph& s) { return scaled(s) + s.input({2, 9, 1}); },
      [](TestGraph& s) { return scaled(s, {1, 9, 20}) + s.input({3, 9, 21}); },
      [](TestGraph& s) {
        return s.add("quantize", {scaled(s), s.weight({21}, 0.01, 0.02)}, {{"axis", 2}});
      },
      [](TestGraph& s) {
        return s.add("quantize", {scaled(s), s.number(0.001)}, {{"to", "int16"}});
      }};
  expect_each(table, "cpu:int8_linear");
}

TEST_P(Cpu, LeavesOtherInt8MatmulsToTheirDecomposition) {
  const std::vector<Body> table{
      [](TestGraph& s) {
        return s.add("integer_matmul",
                     {s.feed(int8_noise(u8, {4, 4})), s.constant(int8_noise(s8, {4, 4})),
                      s.constant(int8_noise(u8, {4}))});
      },
      [](TestGraph& s) {
        return s.add("integer_matmul",
                     {s.feed(int8_noise(u8, {4, 5})), s.feed(int8_noise(s8, {5, 3})), Value(),
                      s.feed(int8_noise(s8, {3}))});
      },
      [](TestGraph& s) {
        return s.add("integer_matmul",
                     {s.feed(int8_noise(u8, {4, 5})), s.constant(int8_noise(s8, {2, 5, 3}))});
      },
      [](TestGraph& s) {
        return s.add("integer_matmul", {s.feed(int8_noise(u8, {4, 5}).cast(DType::int16)),
                                        s.constant(int8_noise(s8, {5, 3}))});
      }};
  expect_each(table, "cpu:int8_linear", 0);
}

TEST_P(Cpu, MultipliesByAnOperandThatComesWithTheRun) {
  const auto best = std::ranges::find(cpu::quantized::supported_kernels(), GetParam().instructions,
                                      &cpu::quantized::QuantizedKernels::family);
  const std::size_t claims = (*best)->pack_panel != nullptr ? 2 : 0;
  const std::vector<std::pair<Shape, Shape>> table{
      {{3, 13, 38}, {3, 38, 70}}, {{2, 3, 7, 8}, {3, 8, 17}}, {{2, 1, 5, 9}, {1, 3, 9, 4}},
      {{2, 150, 5}, {5, 33}},     {{2, 3, 0}, {2, 0, 5}},     {{2, 3, 4}, {2, 4, 1}}};
  for (const auto& shapes : table) {
    for (const auto& zero : {std::pair(u8, 0), {u8, 128}, {u8, 255}, {s8, -5}}) {
      const auto body = [&](TestGraph& s) {
        const Tensor zero_point = quantized_scalar(zero.first, zero.second);
        Values inputs{s.feed(int8_noise(s8, shapes.first)),
                      s.feed(int8_noise(zero.first, shapes.second)),
                      s.feed(quantized_scalar(s8, 31)), s.feed(zero_point)};
        s.fetch(s.add("integer_matmul", inputs));
        inputs.back() = s.constant(zero_point);
        return quantized(s, as_float(s.add("integer_matmul", inputs)) * s.number(0.001), 1);
      };
      EXPECT_TRUE(test_case(body).runs("cpu:int8_linear", claims))
          << message(shapes.first, " by ", shapes.second, " less ", zero.second);
    }
  }
}

struct Convolution {
  Value operator()(TestGraph& s) const {
    return s.add("integer_convolution",
                 {s.feed(int8_noise(left, input)), s.constant(int8_noise(right, weights)),
                  s.feed(quantized_scalar(left, 101)), s.constant(int8_noise(right, {weights[0]}))},
                 properties);
  }

  Shape input;
  Shape weights;
  Properties properties = {};
  DType left = u8;
  DType right = s8;
};

TEST_P(Cpu, ConvolvesInt8) {
  const Property pads = Shape{1, 2, 0, 1};
  const std::vector<Convolution> table{
      {{2, 3, 9, 11}, {20, 3, 3, 5}, {{"pads", pads}, {"strides", Shape{2, 3}}}},
      {{1, 8, 14, 13}, {70, 8, 1, 1}},
      {{1, 5, 6, 7}, {3, 5, 2, 3}, {{"dilations", Shape{1, 2}}}, s8, u8},
      {{1, 4, 7, 6}, {9, 4, 3, 2}, {{"dilations", Shape{2, 1}}, {"padding", "same_lower"}}, s8},
      {{2, 6, 5, 5}, {10, 3, 3, 3}, {{"groups", 2}, {"pads", pads}}, u8, u8},
      {{1, 75, 6, 5}, {75, 1, 3, 3}, {{"groups", 75}, {"pads", pads}}, s8},
      {{2, 16, 7, 7}, {16, 1, 2, 2}, {{"groups", 16}, {"strides", Shape{2, 2}}}, u8, u8},
      {{1, 3, 4, 4}, {6, 1, 3, 3}, {{"groups", 3}}},
      {{3, 2, 17}, {5, 2, 4}, {{"pads", Shape{3, 5}}}},
      {{2, 2, 3, 4, 5}, {3, 2, 2, 3, 2}, {{"padding", "same_upper"}}, s8},
      {{1, 2, 0, 3}, {2, 2, 1, 1}, {{"pads", pads}}}};
  expect_each(table, "cpu:int8_convolution");
}

TEST_P(Cpu, ConvolvesInputsThatTasksCopyInPieces) {
  const Property pads = Shape{1, 2, 2, 1};
  const std::vector<Convolution> table{
      {{2, 3, 90, 70}, {5, 3, 3, 3}, {{"pads", pads}}},
      {{1, 2, 60, 99}, {4, 2, 2, 7}, {{"strides", Shape{3, 2}}, {"dilations", Shape{2, 1}}}, s8},
      {{2, 40, 31, 30}, {3, 40, 3, 3}, {{"pads", pads}, {"strides", Shape{2, 1}}}},
      {{1, 24, 3000}, {2, 24, 3}, {{"pads", Shape{700, 1}}}},
      {{1, 200, 20, 20}, {200, 1, 5, 5}, {{"groups", 200}, {"pads", pads}}},
      // A patch spans too much, so the whole input is copied first.
      {{1, 64, 30, 100}, {2, 64, 2, 2}, {{"pads", pads}, {"dilations", Shape{25, 1}}}}};
  expect_each(table, "cpu:int8_convolution");
}

TEST_P(Cpu, RequantizesPanelsOfEveryWidth) {
  for (const std::int64_t channels : {1, 8, 16, 24, 32, 44, 72, 80, 96, 129}) {
    // The second scale makes the factor of the sums far larger than 1.
    for (const double scale : {0.005, 1e-12}) {
      const auto body = [&](TestGraph& s) {
        const DType dtype = channels % 16 == 0 ? u8 : s8;
        const Value x = s.feed(int8_noise(dtype, {2, channels, 3, 8}));
        const Shape filters{channels, 1, 3, 3};
        s.fetch(quantized_layer(s, x, dtype, filters, {{"groups", channels}}, scale));
        s.fetch(quantized_layer(s, x, dtype, filters,
                                {{"groups", channels}, {"strides", Shape{1, 3}}}, scale));
        return quantized_layer(s, x, dtype, {channels, channels, 1, 1}, {}, scale);
      };
      EXPECT_TRUE(test_case(body).runs("cpu:int8_convolution", 3)) << channels;
    }
  }
}

TEST_P(Cpu, QuantizesAnImageAsItsFirstLayerReadsIt) {
  for (const DType dtype : {u8, s8}) {
    const auto body = [&](TestGraph& s) {
      const Value image = quantized(s, s.hostile_input({2, 3, 9, 70}), 0.01, dtype, 100);
      return quantized_layer(s, image, dtype, {8, 3, 3, 3}, {{"strides", Shape{2, 2}}});
    };
    EXPECT_TRUE(TestCase(start(true), body).becomes({"cpu:int8_convolution", "permute"}));
  }
}

TEST_P(Cpu, KeepsInt8NhwcFromLayerToLayer) {
  for (const DType dtype : {u8, s8}) {
    const auto body = [&](TestGraph& s) {
      const Value first =
          quantized_layer(s, s.feed(int8_noise(dtype, {2, 3, 8, 8})), dtype, {8, 3, 3, 3});
      const Value pooled = first.apply(
          "pool", {{"kind", "max"}, {"window", Shape{2, 2}}, {"pads", Shape{1, 0, 0, 1}}});
      const Value sum =
          s.add("dequantize", {pooled, s.number(0.3)}) +
          s.add("dequantize", {quantized_layer(s, pooled, dtype, {8, 8, 1, 1}), s.number(0.2)});
      return quantized_layer(s, s.add("quantize", {sum, s.number(0.4)}), u8, {5, 8, 3, 3});
    };
    const TestCase tuned(start(true), body);
    EXPECT_TRUE(tuned.runs("permute", 1));
    EXPECT_EQ(tuned.run().steps.count("cpu:int8_convolution"), 3);
    EXPECT_EQ(tuned.run().steps.count("cpu:mul"), 0);
  }
}

TEST_P(Cpu, TellsChannelsFromOtherAxesAfterAnInt8Convolution) {
  for (const Shape& shape : {Shape{4, 1, 1}, Shape{4}, Shape{4, 1}, Shape{4, 1, 1, 1}}) {
    const auto body = [&](TestGraph& s) {
      const Value y = as_float(Convolution{{1, 2, 4, 4}, {4, 2, 1, 1}}(s)) * s.weight(shape);
      return y + s.input({1, 4, 4, 4});
    };
    EXPECT_TRUE(test_case(body).runs("cpu:int8_convolution")) << message(shape);
  }
}

TEST_P(Cpu, RefusesInt8OfTheWrongShape) {
  const auto error = [&](const Convolution& row) {
    return error_of([&] { test_case(row).run(); });
  };
  EXPECT_NE(error({{1, 3, 4, 4}, {2, 2, 1, 1}}).find("channels"), std::string::npos);
  EXPECT_NE(error({{1, 4, 4, 4}, {3, 2, 1, 1}, {{"groups", 2}}}).find("groups"), std::string::npos);
  EXPECT_NE(error({{1, 2, 4, 4}, {2, 2, 1, 1}, {{"window", Shape{2, 2}}}}).find("window"),
            std::string::npos);
}

}  // namespace
}  // namespace opdock::test
