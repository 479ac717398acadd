// Instance, group and RMS normalisation.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

Value instance_normalized(TestGraph& s, Value x, std::int64_t channels) {
  return s.add("instance_norm", {x, s.weight({channels}), s.weight({channels})});
}

/// The same noise as [batch, channels, 9, 5] in memory of either layout.
Value images(TestGraph& s, bool is_nhwc, std::int64_t channels, float low = -1, float high = 1) {
  return is_nhwc ? permuted(s.input({2, 9, 5, channels}, low, high), {0, 3, 1, 2})
                 : s.input({2, channels, 9, 5}, low, high);
}

/// As PyTorch exports it.
Value exported_group_norm(TestGraph& s, Value x, std::int64_t groups, const Shape& scale) {
  const Value grouped =
      x.apply("reshape", {{"shape", Shape{0, groups, 6 * 45 / groups}}, {"copy_zeros", true}});
  const Value whole =
      s.add("reshape", {instance_normalized(s, grouped, groups), x.apply("shape_of")});
  return (whole * s.weight(scale)) + s.weight({1, 6, 1, 1});
}

TEST_P(Cpu, NormalizesChannelsInEitherLayout) {
  runtime_ = start(true);
  for (const bool is_nhwc : {false, true}) {
    const auto within = [&](float low, float high) -> Body {
      return [=](TestGraph& s) {
        return instance_normalized(s, images(s, is_nhwc, 19, low, high), 19);
      };
    };
    const auto grouped = [&](std::int64_t groups, bool scales_groups) -> Body {
      return [=](TestGraph& s) {
        const Shape parameters{scales_groups ? groups : 6};
        return s.add("group_norm",
                     {images(s, is_nhwc, 6), s.weight(parameters), s.weight(parameters)},
                     {{"groups", groups}, {"scales_groups", scales_groups}});
      };
    };
    expect_each<Body>(
        {within(-1, 1), within(1e6, 1e6 + 1), within(-1e25F, 1e25F), within(2e38F, 3e38F),
         within(7, 7), grouped(1, false), grouped(2, false), grouped(3, true),
         [&](TestGraph& s) { return exported_group_norm(s, images(s, is_nhwc, 6), 3, {6, 1, 1}); },
         [&](TestGraph& s) { return exported_group_norm(s, images(s, is_nhwc, 6), 2, {9, 1}); }},
        "cpu:group_norm");
  }
  expect_each<Body>(
      {[](TestGraph& s) { return instance_normalized(s, s.hostile_input({2, 5, 40}), 5); },
       [](TestGraph& s) {
         return instance_normalized(s, permuted(s.hostile_input({2, 3001, 40}), {0, 2, 1}), 40);
       }},
      "cpu:group_norm");
}

TEST_P(Cpu, NormalizesFewChannelsInNchw) {
  const Body body = [](TestGraph& s) { return instance_normalized(s, images(s, true, 3), 3); };
  EXPECT_TRUE(test_case(body).agrees());
}

TEST_P(Cpu, KeepsNhwcAcrossAnInstanceNorm) {
  runtime_ = start(true);
  const Body body = [](TestGraph& s) {
    const auto layer = [&](Value x) { return s.add("convolution", {x, s.weight({6, 6, 1, 1})}); };
    const Value first = instance_normalized(s, layer(images(s, true, 6)), 6).apply("relu");
    return permuted(layer(first), {0, 2, 3, 1});
  };
  EXPECT_TRUE(test_case(body).lacks("permute"));
}

TEST_P(Cpu, FoldsOnlyUnsharedMapsOfChannelsIntoANorm) {
  const auto standardized = [](TestGraph& s) {
    return s.input({2, 40, 40}).apply("layer_norm", {{"axis", 2}});
  };
  expect_each<Body>({[&](TestGraph& s) { return standardized(s) * s.weight({40}); },
                     [&](TestGraph& s) { return standardized(s) * s.weight({1, 1, 40, 1}); },
                     [&](TestGraph& s) { return standardized(s) * s.input({1, 40, 1}); },
                     [&](TestGraph& s) { return s.share(standardized(s)) * s.weight({40, 1}); },
                     [&](TestGraph& s) {
                       return standardized(s) *
                              s.number(std::numeric_limits<double>::infinity(), {40, 1});
                     }},
                    "cpu:group_norm", 0);
  for (const Shape& shape : {Shape{0, 3, 40}, Shape{2, 0, 3}}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return instance_normalized(s, permuted(s.input(shape), {0, 2, 1}), shape[2]);
                }).agrees());
  }
}

Value root_mean_square(Value x, const Shape& axes = {-1}, const char* kind = "mean") {
  return (reduced(x * x, kind, axes) + 1e-5).apply("sqrt");
}

TEST_P(Cpu, FusesRmsNorms) {
  for (const std::int64_t length : {1, 17, 1100}) {
    const auto divided = [](Value x, const Shape& axes) { return x / root_mean_square(x, axes); };
    expect_each<Body>(
        {[&](TestGraph& s) {
           return s.add("rms_norm", {s.input({19, length}), s.weight({length})});
         },
         [&](TestGraph& s) {
           return divided(s.hostile_input({5, length}), {1}) * s.weight({5, 1});
         },
         [&](TestGraph& s) { return divided(s.input({3, length}, 1e25F, 2e25F), {1}); },
         [&](TestGraph& s) {
           return s.share(divided(s.input({2, 3, length}), {2, 1})) * s.weight({3, length});
         }},
        "cpu:rms_norm");
  }
}

TEST_P(Cpu, LeavesWhatOnlyResemblesAnRmsNorm) {
  using Formula = std::function<Value(TestGraph&, Value)>;
  for (const Formula& formula : std::vector<Formula>{
           [](TestGraph&, Value x) { return x / root_mean_square(x, {0}); },
           [](TestGraph&, Value x) { return x / root_mean_square(x, {1}, "sum"); },
           [](TestGraph&, Value x) { return root_mean_square(x) / x; },
           [](TestGraph&, Value x) { return (x + 1) / root_mean_square(x); },
           [](TestGraph& s, Value x) { return x / s.share(root_mean_square(x)); },
           [](TestGraph& s, Value x) {
             return x / (reduced(x * x, "mean", {1}) + s.weight({5, 1}, 1, 2)).apply("sqrt");
           }}) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  return formula(s, s.input({5, 5}, 1, 2));
                }).lacks("cpu:rms_norm"));
  }
}

}  // namespace
}  // namespace opdock::test
