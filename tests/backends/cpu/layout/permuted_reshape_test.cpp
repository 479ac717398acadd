// Permutes that cancel across a reshape.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

Value reshaped_to(Value x, const Shape& shape) {
  return x.apply("reshape", {{"shape", shape}, {"copy_zeros", true}});
}

Value filtered(TestGraph& s, Value x, std::int64_t channels) {
  return s.add("convolution", {x, s.weight({channels, channels, 1, 1})});
}

/// [2, 6, 3, 4], from an NHWC input.
Value feature_map(TestGraph& s) {
  return filtered(s, permuted(s.input({2, 3, 4, 6}), {0, 3, 1, 2}), 6);
}

std::size_t permutes_of(const TestCase& test_case) {
  EXPECT_TRUE(test_case.agrees());
  return std::ranges::count_if(test_case.run().steps,
                               [](const std::string& op) { return op.ends_with("permute"); });
}

TEST_P(Cpu, TurnsAFeatureMapIntoTokensAndBackWithoutACopy) {
  EXPECT_EQ(permutes_of(test_case([](TestGraph& s) {
              const Value tokens = permuted(reshaped_to(feature_map(s), {-1, 6, 12}), {0, 2, 1});
              const Value image =
                  reshaped_to(permuted(tokens.apply("layer_norm"), {0, 2, 1}), {-1, 6, 4, 3});
              return permuted(filtered(s, image * s.weight({6, 1, 1}), 6), {0, 2, 3, 1});
            })),
            0);
}

TEST_P(Cpu, ShufflesChannelsAndPixelsInOneCopy) {
  EXPECT_EQ(permutes_of(test_case([](TestGraph& s) {
              const Value halves = reshaped_to(feature_map(s), {-1, 2, 3, 3, 4});
              const Value image = reshaped_to(permuted(halves, {0, 2, 1, 3, 4}), {-1, 6, 3, 4});
              return permuted(filtered(s, image, 6), {0, 2, 3, 1});
            })),
            1);
  EXPECT_EQ(permutes_of(test_case([](TestGraph& s) {
              const Value blocks = reshaped_to(feature_map(s), {-1, 3, 2, 3, 4});
              const Value image = reshaped_to(permuted(blocks, {0, 1, 3, 2, 4}), {-1, 3, 6, 4});
              return permuted(filtered(s, image, 3), {0, 2, 3, 1});
            })),
            1);
}

TEST_P(Cpu, KeepsNhwcThroughAnAxisOfOne) {
  EXPECT_EQ(permutes_of(test_case([](TestGraph& s) {
              const Value signal = permuted(s.input({2, 5, 6}), {0, 2, 1});
              const Value y = filtered(s, signal.apply("unsqueeze", {{"axes", Shape{3}}}), 6);
              return permuted(y.apply("squeeze", {{"axes", Shape{3}}}), {0, 2, 1});
            })),
            0);
}

TEST_P(Cpu, GivesTheSameForAnyPermutesAroundAReshape) {
  for (const Shape& shape : {Shape{2, 6, 3, 4}, Shape{12, 1, 4, 3}, Shape{2, 3, 6, 4},
                             Shape{1, 4, 2, 18}, Shape{-1, 2, 2, 3}, Shape{0, 0, -1, 1}}) {
    Shape order{0, 1, 2, 3};
    do {
      const auto body = [&](TestGraph& s) {
        const Value y = reshaped_to(permuted(s.input({2, 3, 4, 6}), order), shape);
        s.fetch(y.apply("pool", {{"window", Shape{1, 1}}}));
        return permuted(y, order);
      };
      EXPECT_TRUE(test_case(body).agrees()) << list_text(order) << " to " << list_text(shape);
    } while (std::next_permutation(order.begin(), order.end()));
  }
}

}  // namespace
}  // namespace opdock::test
