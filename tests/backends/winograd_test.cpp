// 3x3 convolutions large enough for Winograd's algorithm, and their near misses.
#include "cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct ThreeByThree {
  Value operator()(Sketch& s) const {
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
  const Body body = [](Sketch& s) {
    const Value y = ThreeByThree{{1, 48, 15, 15}, 49, {}}(s);
    return (y + s.input({1, 49, 13, 13})).apply("relu").apply("tanh");
  };
  EXPECT_TRUE(trial(body).runs("cpu:tanh", 0));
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
    EXPECT_TRUE(trial([&](Sketch& s) {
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
    for (std::int64_t index = 0; index < weights.size(); index += 7) {
      weights.data<float>()[index] = 0;
    }
    EXPECT_TRUE(
        trial([&](Sketch& s) {
          const Value filters = channels == 16 ? s.constant(weights) : s.feed(weights);
          return s.add("convolution", {s.feed(image), filters, s.weight({channels})}).apply("relu");
        }).agrees())
        << channels;
  }
}

TEST_P(Cpu, ReadsConcatenatedChannelsWhereTheyAre) {
  for (const std::int64_t first : {16, 17}) {
    const Trial joined = trial([&](Sketch& s) {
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
