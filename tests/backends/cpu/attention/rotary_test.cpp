// Rotary position embeddings.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

TEST_P(Cpu, RotatesHalvesAndInterleavedPairs) {
  runtime_ = start(true);
  for (const bool interleaved : {false, true}) {
    const auto rotated = [&](const Shape& shape, std::int64_t depth, std::int64_t heads) -> Body {
      return [=](TestGraph& s) {
        const Shape angles{1, 5, depth / 2};
        return s.add("rotary_embedding",
                     {s.hostile_input(shape), s.weight(angles), s.weight(angles)},
                     {{"interleaved", interleaved}, {"rotated_depth", depth}, {"heads", heads}});
      };
    };
    expect_each<Body>({rotated({2, 3, 5, 22}, 22, 0), rotated({2, 3, 5, 22}, 10, 0),
                       rotated({2, 5, 36}, 12, 3), rotated({90, 7, 5, 16}, 16, 0)},
                      "cpu:rotary");
  }
}

TEST_P(Cpu, LeavesOtherMixturesOfHalves) {
  const auto mixed = [](const Shape& angles, std::size_t first, std::int64_t axis) -> Body {
    return [=](TestGraph& s) {
      const Value x = s.input({3, 4, 4});
      const Values halves = x.graph().add("split", {x}, {{"axis", axis}}, 2);
      const Value a = halves[first];
      const Value b = halves[1 - first];
      const Value cosines = s.weight(angles);
      const Value sines = s.weight(angles);
      return s.add("concat", {(cosines * a) - (sines * b), (sines * a) + (cosines * b)},
                   {{"axis", axis}});
    };
  };
  EXPECT_TRUE(test_case(mixed({4, 2}, 0, 2)).runs("cpu:rotary"));
  expect_each<Body>(
      {mixed({4, 2}, 1, 2), mixed({4, 1}, 0, 2), mixed({2, 1, 4, 2}, 0, -1), mixed({2, 4}, 0, 1)},
      "cpu:rotary", 0);
}

}  // namespace
}  // namespace opdock::test
