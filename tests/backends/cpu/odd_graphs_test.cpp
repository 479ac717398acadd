// Graphs that no exporter writes: invalid in ways that show late, or valid and absurd.
#include <gmock/gmock.h>

#include "cpu_fixture.hpp"

namespace opdock::test {
namespace {

/// One number, in a vector whose length is known only once it has been computed.
Value of_hidden_length(const TestGraph& s) { return s.add("unique", {s.number(1, {3})}); }

TEST(CpuChecks, RefuseParametersWhoseSizeOnlyFoldingReveals) {
  const std::vector<Body> bodies{
      [](TestGraph& s) {
        return s.add("convolution",
                     {s.input({1, 2, 4}), s.weight({99, 2, 1}), of_hidden_length(s)});
      },
      [](TestGraph& s) {
        return s.add("transposed_convolution",
                     {s.input({1, 2, 4}), s.weight({2, 99, 1}), of_hidden_length(s)});
      },
      [](TestGraph& s) {
        const Value wide = s.add("convolution", {s.input({1, 2, 4, 4}), s.weight({99, 2, 1, 1})});
        return s.add("convolution", {wide, s.weight({99, 1, 3, 3}), of_hidden_length(s)},
                     {{"groups", 99}});
      },
      [](TestGraph& s) {
        return s.add(
            "gru_steps",
            {s.input({2, 1, 99}), s.weight({99, 33}), s.input({1, 33}), of_hidden_length(s)}, {});
      }};
  for (const Body& body : bodies) {
    EXPECT_THAT(error_of([&] { TestCase(tuned_runtime(), body).run(); }), testing::HasSubstr("[1]"))
        << "row " << &body - bodies.data();
  }
}

TEST(CpuLayout, TakesAxesAndBoundsOfEveryForm) {
  const auto narrow = [](const TestGraph& s, const Shape& values) {
    return s.constant(Property(values).cast(DType::int32));
  };
  const auto image = [](TestGraph& s) {
    return s.add("convolution", {s.input({2, 2, 5}), s.weight({3, 2, 1})});
  };
  const std::vector<Body> bodies{
      [&](TestGraph& s) {
        return s.add("slice", {image(s), narrow(s, {1}), narrow(s, {3}), narrow(s, {-1})});
      },
      [&](TestGraph& s) {
        return s.add("pad", {image(s), narrow(s, {1, 2}), Value(), narrow(s, {1})});
      },
      [&](TestGraph& s) {
        return s.add("slice", {image(s), s.constant(Property(1)), s.constant(Property(2))});
      }};
  for (const Body& body : bodies) {
    EXPECT_TRUE(TestCase(tuned_runtime(), body).agrees()) << "row " << &body - bodies.data();
  }
}

TEST(CpuWindows, LeaveHugeBordersAndStridesToThePortableKernels) {
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  for (const Shape& pads : {Shape{0, 0, 0, 0}, Shape{huge, huge, huge, huge}}) {
    const Body body = [&](TestGraph& s) {
      return s.add("convolution", {s.input({1, 2, 3, 3}), s.weight({2, 2, 3, 3})},
                   {{"strides", Shape{huge, huge}}, {"pads", pads}});
    };
    EXPECT_TRUE(TestCase(tuned_runtime(), body).runs("convolution"));
  }
}

TEST(CpuWindows, DoNotWalkOverAnEmptyImage) {
  const Body body = [](TestGraph& s) {
    return s.feed(Tensor(DType::float32, {1 << 20, 0, 1 << 20, 1 << 10}))
        .apply("pool", {{"window", Shape{1, 1}}});
  };
  EXPECT_EQ(TestCase(tuned_runtime(), body).run().outputs.at("output0").size(), 0);
}

TEST(CpuLayout, DoesNotRecurseAlongAChainOfBroadcasts) {
  const Body body = [](TestGraph& s) {
    Value x = s.input({1, 1, 3});
    for (int link = 0; link < 20000; ++link) {
      x = x.apply("broadcast", {{"shape", Shape{1, 2, 3}}});
    }
    return s.add("convolution", {x, s.weight({2, 2, 1})});
  };
  EXPECT_EQ(TestCase(tuned_runtime(), body).run().steps.count("cpu:convolution"), 1);
}

TEST(CpuLinear, PacksSharedWeightsOnce) {
  Config config;
  config.limits.memory = 64 << 20;
  const Body body = [](TestGraph& s) {
    const Value weights = s.weight({512, 512}, -0.05F, 0.05F);
    Value x = s.input({1, 512});
    for (int step = 0; step < 200; ++step) {
      x = product(x, weights, {{"transpose_b", step % 2 == 0}});
    }
    return x;
  };
  EXPECT_EQ(TestCase(Runtime(config), body).run().steps.count("cpu:linear"), 200);
}

}  // namespace
}  // namespace opdock::test
