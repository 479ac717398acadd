#include "rewritten.hpp"

namespace opdock::test {
namespace {

/// Whether the op runs before the first convolution, at fixed sizes, and the numbers are right.
bool comes_first(const std::string& op, const Body& body) {
  EXPECT_TRUE(rewritten(body).agrees());
  EXPECT_TRUE(tuned(body).agrees());
  Tensors fed;
  const Model model = make_runtime("reference", true, 1).build([&](Graph graph) {
    TestGraph s(graph, Declared::all_sizes, DType::float32);
    s.fetch(body(s));
    fed = s.fed();
  });
  std::vector<std::string> steps;
  model.run(fed, {.observer = [&](const StepTiming& step) { steps.emplace_back(step.op); }});
  return std::ranges::find(steps, op) < std::ranges::find(steps, "convolution");
}

struct Decoder {
  Value enlarged(TestGraph& s) const {
    const Value x = hostile ? s.hostile_input({2, channels, 3, 4}) : s.input({2, channels, 3, 4});
    const Value y = sizes.empty() ? s.add("resize", {x, s.constant(Tensor::of(scales))}, resizing)
                                  : s.add("resize", {x, {}, x.graph().integers(sizes)}, resizing);
    return shared ? s.share(y) : y;
  }

  Value operator()(TestGraph& s) const {
    Values parts;
    for (const std::int64_t skipped : layout) {
      parts.push_back(skipped == 0 ? enlarged(s) : s.input({2, skipped, skip_height, 8}));
    }
    const Value x = parts.size() == 1 ? parts[0] : s.add("concat", parts, {{"axis", 1}});
    std::int64_t depth = 0;
    for (const std::int64_t skipped : layout) {
      depth += skipped == 0 ? channels * static_cast<std::int64_t>(scales.at(1)) : skipped;
    }
    const Value weights = s.weight({6, depth / groups, window, window});
    return s
        .add("convolution", {x, weights, s.weight({6})},
             {{"groups", groups}, {"strides", Shape{stride, 1}}, {"pads", Shape{pad, 0, 0, 0}}})
        .apply("relu");
  }

  /// The channels of each skip connection, and 0 for each enlarged part.
  Shape layout{0};
  std::int64_t channels = 64;
  std::vector<float> scales{1, 1, 2, 2};
  Shape sizes = {};
  Properties resizing = {};
  bool hostile = false;
  bool shared = false;
  std::int64_t skip_height = 6;
  std::int64_t window = 1;
  std::int64_t groups = 1;
  std::int64_t stride = 1;
  std::int64_t pad = 0;
};

TEST(PointwiseReordering, ConvolvesBeforeEnlarging) {
  const Properties linear{{"mode", "linear"}};
  const std::vector<Decoder> decoders{
      {},
      {.resizing = linear},
      {.resizing = linear, .hostile = true},
      {.sizes = {2, 64, 7, 5}, .resizing = {{"mode", "linear"}, {"coordinates", "align_corners"}}},
      {.sizes = {9, 5}, .resizing = {{"axes", Shape{-1, 2}}}},
      {.layout = {0, 5}, .hostile = true},
      {.layout = {3, 0, 5, 0}, .resizing = linear},
      {.layout = {0, 0}}};
  for (const Decoder& decoder : decoders) {
    EXPECT_FALSE(comes_first("resize", decoder)) << "decoder " << &decoder - decoders.data();
  }
}

TEST(PointwiseReordering, LeavesOtherResizesAndConvolutions) {
  const std::vector<Decoder> misses{{.channels = 8},
                                    {.scales = {1, 1, 2, 0.5}},
                                    {.scales = {1, 2, 2, 2}},
                                    {.sizes = {2, 64, 2, 2}},
                                    {.sizes = {64}, .resizing = {{"axes", Shape{1}}}},
                                    {.resizing = {{"mode", "cubic"}}},
                                    {.shared = true},
                                    {.window = 3},
                                    {.groups = 2},
                                    {.stride = 2},
                                    {.pad = 1}};
  for (const Decoder& miss : misses) {
    EXPECT_TRUE(comes_first("resize", miss)) << "miss " << &miss - misses.data();
  }
}

TEST(PointwiseReordering, StillRefusesPartsOfDifferentSizes) {
  EXPECT_THROW(rewritten(Decoder{.layout = {0, 5}, .skip_height = 1}).run(Declared::rank), Error);
}

Body transition(Properties pooling, bool shared = false) {
  pooling.insert(pooling.begin(),
                 {{"kind", "average"}, {"window", Shape{2, 2}}, {"strides", Shape{2, 2}}});
  return [=](TestGraph& s) {
    const Value y = s.add("convolution",
                          {s.hostile_input({2, 8, 5, 6}), s.weight({4, 8, 1, 1}), s.weight({4})});
    return (shared ? s.share(y) : y).apply("pool", pooling);
  };
}

TEST(PointwiseReordering, ConvolvesAfterAveraging) {
  EXPECT_TRUE(comes_first("pool", transition({})));
  EXPECT_FALSE(comes_first("pool", transition({}, true)));
  const std::vector<Properties> misses{{{"kind", "max"}},
                                       {{"strides", Shape{1, 1}}},
                                       {{"pads", Shape{1, 1, 1, 1}}, {"count_padding", true}},
                                       {{"padding", "same_upper"}, {"count_padding", true}},
                                       {{"ceil_mode", true}}};
  for (const Properties& miss : misses) {
    EXPECT_FALSE(comes_first("pool", transition(miss))) << "miss " << &miss - misses.data();
  }
}

}  // namespace
}  // namespace opdock::test
