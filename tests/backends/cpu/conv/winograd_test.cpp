// 3x3 convolutions large enough for Winograd's algorithm, and their near misses.
#include <cmath>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct ThreeByThree {
  Value operator()(TestGraph& s) const {
    const Value filters = s.weight({outputs, input[1] / groups, 3, 3}, -0.1F, 0.1F);
    Properties all = properties;
    all.push_back({"groups", groups});
    return s.add("convolution", {s.input(input), filters, s.weight({outputs})}, all);
  }

  Shape input;
  std::int64_t outputs;
  Properties properties;
  std::int64_t groups = 1;
};

TEST_P(Cpu, ConvolvesInWinogradTiles) {
  expect_each<ThreeByThree>({{{2, 50, 13, 12}, 53, {{"padding", "same_upper"}}},
                             {{1, 131, 14, 15}, 129, {}},
                             {{1, 48, 14, 17}, 48, {{"pads", Shape{0, 2, 1, 0}}}},
                             {{1, 48, 3, 3}, 48, {}},
                             {{0, 48, 14, 14}, 48, {}},
                             {{1, 130, 5, 197}, 129, {}},
                             {{1, 48, 15, 27}, 48, {{"strides", Shape{1, 2}}}},
                             {{1, 48, 16, 16}, 48, {{"dilations", Shape{2, 1}}}}},
                            "cpu:convolution");
}

TEST_P(Cpu, FusesTheEpilogueOfWinogradTiles) {
  const Body body = [](TestGraph& s) {
    const Value y = ThreeByThree{{1, 48, 15, 15}, 49, {}}(s);
    return (y + s.input({1, 49, 13, 13})).apply("relu").apply("tanh");
  };
  EXPECT_TRUE(test_case(body).runs("cpu:tanh", 0));
}

TEST_P(Cpu, ConvolvesInLargeWinogradTiles) {
  expect_each<ThreeByThree>({{{2, 17, 25, 27}, 19, {{"padding", "same_upper"}}},
                             {{1, 16, 26, 24}, 70, {{"pads", Shape{0, 5, 1, 0}}}},
                             {{2, 51, 14, 15}, 54, {}, 3},
                             {{1, 16, 3, 3}, 16, {}}},
                            "cpu:convolution");
}

// A tile reads more of the image than any one of its pixels may.
TEST_P(Cpu, KeepsANanInsideTheWindowsThatHoldIt) {
  for (std::int64_t column = 0; column < 4; ++column) {
    const Tensor image = noise({1, 16, 26, 26}, 1);
    for (std::int64_t row = 0; row < 4; ++row) {
      image.data<float>()[(row * 7 * 26) + 8 + column] = std::numeric_limits<float>::quiet_NaN();
    }
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return s.add("convolution", {s.feed(image), s.weight({16, 16, 3, 3})});
                }).agrees())
        << column;
  }
}

TEST_P(Cpu, GivesAnInfinityWhereADirectConvolutionDoes) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  // Tiles of 4x4, and of 2x2 for weights that are fed.
  for (const std::int64_t channels : {16, 48}) {
    const Tensor image = noise({1, channels, 14, 14}, 1);
    for (std::int64_t cell = 0; cell < 14 * 14; cell += 17) {
      image.data<float>()[(cell % channels * 14 * 14) + cell] =
          cell % 2 == 0 ? infinity : -infinity;
    }
    const Tensor weights = noise({channels, channels, 3, 3}, 2, -0.1F, 0.1F);
    for (std::int64_t index = 0; index < weights.size(); index += (channels * 9) + 1) {
      weights.data<float>()[index] = 0;
    }
    EXPECT_TRUE(
        test_case([&](TestGraph& s) {
          const Value filters = channels == 16 ? s.constant(weights) : s.feed(weights);
          return s.add("convolution", {s.feed(image), filters, s.weight({channels})}).apply("relu");
        }).agrees())
        << channels;
  }
}

/// Tiles of 4x4 for constant weights, and of 2x2 for fed ones.
struct BothTiles {
  template <class Check>
  static void each(const Check& check) {
    check(BothTiles{16, false});
    check(BothTiles{48, true});
  }

  Tensor image() const { return noise({1, channels, side, side}, 1); }
  Tensor filters() const { return noise({channels, channels, 3, 3}, 2, -0.1F, 0.1F); }
  float& at(const Tensor& tensor, std::int64_t channel, std::int64_t y, std::int64_t x) const {
    return tensor.data<float>()[(((channel * side) + y) * side) + x];
  }
  Body convolution(const Tensor& input, const Tensor& weights) const {
    return [=, is_fed = is_fed](TestGraph& s) {
      return s.add("convolution", {s.feed(input), is_fed ? s.feed(weights) : s.constant(weights)},
                   {{"padding", "same_upper"}});
    };
  }

  static constexpr std::int64_t side = 27;
  std::int64_t channels;
  bool is_fed;
};

Tensor result_of(const TestCase& test_case) { return test_case.run().outputs.at("output0"); }

TEST_P(Cpu, KeepsAnOutlierOutOfTheWindowsThatDoNotHoldIt) {
  BothTiles::each([&](const BothTiles& layer) {
    for (const float outlier : {-9999.0F, 1e12F, 9.97e36F}) {
      const Tensor image = layer.image();
      for (std::int64_t step = 0; step < 6; ++step) {
        layer.at(image, step, 5 * step, (11 * step) % 27) = outlier;
      }
      EXPECT_TRUE(test_case(layer.convolution(image, layer.filters())).agrees()) << outlier;
    }
  });
}

TEST_P(Cpu, JudgesAnOutlierByTheWeightsOfItsChannel) {
  BothTiles::each([&](const BothTiles& layer) {
    const Tensor image = layer.image();
    const Tensor filters = layer.filters();
    for (std::int64_t cell = 0; cell < 27 * 27; ++cell) {
      image.data<float>()[cell] *= 1e6F;
    }
    for (std::int64_t index = 0; index < filters.size(); ++index) {
      filters.data<float>()[index] *= index / 9 % layer.channels == 0 ? 1e-6F : 1;
    }
    layer.at(image, 1, 9, 9) = 1e6F;
    EXPECT_TRUE(test_case(layer.convolution(image, filters)).agrees());
  });
}

TEST_P(Cpu, GivesExactZerosForWindowsOfZeros) {
  BothTiles::each([&](const BothTiles& layer) {
    for (const float scale : {1.0F, 1e-25F}) {
      const Tensor image = Tensor::zeros(DType::float32, layer.image().shape());
      layer.at(image, 3, 13, 6) = scale;
      const Tensor y = result_of(test_case(layer.convolution(image, layer.filters())));
      EXPECT_EQ(y.size() - std::ranges::count(y.values<float>(), 0.0F), 9 * layer.channels);
    }
  });
}

TEST_P(Cpu, CountsExactlyWithDesignedFilters) {
  BothTiles::each([&](const BothTiles& layer) {
    const Tensor image = layer.image();
    const Tensor filters = layer.filters();
    std::ranges::transform(image.values<float>(), image.data<float>(),
                           [](float value) { return std::round(value * 3); });
    std::ranges::transform(filters.values<float>(), filters.data<float>(),
                           [](float value) { return std::round(value * 3000); });
    const Body body = layer.convolution(image, filters);
    EXPECT_EQ(result_of(test_case(body)).to_vector<float>(),
              result_of(TestCase(plain_runtime(), body)).to_vector<float>());
  });
}

TEST_P(Cpu, IgnoresWhatIsUnderAMaskedTap) {
  BothTiles::each([&](const BothTiles& layer) {
    const Tensor image = layer.image();
    const Tensor filters = layer.filters();
    for (std::int64_t index = 0; index < filters.size(); index += 9) {
      filters.data<float>()[index + 4] *= index / 9 % layer.channels < 3 ? 0 : 1;
    }
    for (std::int64_t cell = 0; cell < 9 * 9; ++cell) {
      layer.at(image, 0, cell / 9 * 3, cell % 9 * 3) = 1e9F;
    }
    EXPECT_TRUE(test_case(layer.convolution(image, filters)).agrees());
  });
}

TEST_P(Cpu, KeepsTheSignOfASumOfPositiveTerms) {
  BothTiles::each([&](const BothTiles& layer) {
    const Tensor image = layer.image();
    const Tensor filters = layer.filters();
    for (const Tensor& tensor : {image, filters}) {
      std::ranges::transform(tensor.values<float>(), tensor.data<float>(),
                             [](float value) { return std::pow(value, 16.0F); });
    }
    EXPECT_GE(
        std::ranges::min(result_of(test_case(layer.convolution(image, filters))).values<float>()),
        0);
  });
}

TEST_P(Cpu, ReadsConcatenatedChannelsWhereTheyAre) {
  for (const std::int64_t first : {16, 17}) {
    const TestCase joined = test_case([&](TestGraph& s) {
      const Value x = s.input({2, 2, 26, 26});
      const auto layer = [&](std::int64_t outputs) {
        return s.add("convolution", {x, s.weight({outputs, 2, 1, 1})});
      };
      const Value both = s.add("concat", {layer(first), layer(3)}, {{"axis", 1}});
      return s.add("convolution", {both, s.weight({16, first + 3, 3, 3}, -0.1F, 0.1F)});
    });
    EXPECT_TRUE(first == 16 ? joined.lacks("concat") : joined.agrees());
  }
}

}  // namespace
}  // namespace opdock::test
