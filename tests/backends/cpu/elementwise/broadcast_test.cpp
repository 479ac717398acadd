// Broadcasting, by long rows and by tiles of short ones.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

TEST_P(Cpu, BroadcastsEveryPatternInEveryElementSize) {
  const std::vector<std::array<Shape, 2>> patterns{{{{2, 3, 33, 35}, {3, 1, 1}}},
                                                   {{{2, 90, 7, 7}, {2, 90, 1, 1}}},
                                                   {{{5, 16, 16}, {5, 1, 1}}},
                                                   {{{130, 111, 3}, {3}}},
                                                   {{{3, 9, 9, 40}, {3, 1, 1, 40}}},
                                                   {{{7, 320}, {320}}},
                                                   {{{5, 1023}, {1023}}},
                                                   {{{5, 1025}, {5, 1}}},
                                                   {{{70, 1, 4}, {1, 30, 4}}},
                                                   {{{300, 1}, {1, 151}}},
                                                   {{{2, 3, 50, 50}, {2, 1, 50, 50}}},
                                                   {{{40, 3, 5, 2}, {40, 1, 5, 1}}},
                                                   {{{9, 1, 1, 11}, {1, 13, 17, 1}}},
                                                   {{{1}, {3, 67}}},
                                                   {{{6, 601}, {6, 1}}},
                                                   {{{4, 2, 601}, {4, 1, 601}}},
                                                   {{{0, 70}, {70}}}};
  for (const auto& [left, right] : patterns) {
    for (const DType dtype : {DType::uint8, DType::float32, DType::int64}) {
      const Body difference = [&](TestGraph& s) {
        return s.input(left, 0, 200) - s.input(right, 0, 200);
      };
      EXPECT_TRUE(test_case(difference, dtype).agrees()) << message(left, right, dtype);
    }
  }
}

/// An input's row may be contiguous, repeated or constant only because of another input.
TEST_P(Cpu, BroadcastsThreeInputsAlongAnyAxes) {
  const Shape dims{3, 5, 71, 4};
  const auto kept = [&](unsigned axes) {
    Shape shape = dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      shape[axis] = (axes >> axis & 1U) != 0 ? dims[axis] : 1;
    }
    return shape;
  };
  for (unsigned first = 0; first < 16; ++first) {
    for (const unsigned second : {2U, 5U, 9U, 12U}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    const Value mask = s.feed(
                        noise(kept(second), 1, 0, 2).cast(DType::uint8).cast(DType::boolean));
                    return s.add("where", {mask, s.input(kept(first)), s.input(dims)});
                  }).agrees())
          << first << " " << second;
    }
  }
}

TEST_P(Cpu, BroadcastsIntoAPortableKernelInAChain) {
  for (const Shape& shape : {Shape{3, 1100}, Shape{50, 9}}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return -s.add("ieee_remainder", {s.input(shape), s.input({shape[0], 1}, 1, 2)});
                }).becomes({"cpu:elementwise"}));
  }
}

TEST_P(Cpu, OverwritesOnlyAnInputThatIsSpent) {
  EXPECT_TRUE(test_case([](TestGraph& s) {
                const Value kept = s.share(s.input({9, 70}).apply("softmax"));
                const Value spent = s.input({9, 70}).apply("softmax");
                return (s.input({70}).apply("softmax") - kept) * spent;
              }).agrees());
}

}  // namespace
}  // namespace opdock::test
