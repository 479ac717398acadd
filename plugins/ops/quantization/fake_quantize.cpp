// Fake quantisation: the rounding that quantisation-aware training (QAT) leaves in a graph of
// floats.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// The range moves so that 0 is one of its levels. Ties decide a whole step, so the arithmetic
/// stays in float32.
float fake_quantize(float x, float low, float high, float bits, float first_level) {
  if (low == 0 && high == 0) {
    return 0;
  }
  require(low < high, "the range must rise, but is from ", low, " to ", high);
  const float last_level = std::exp2(bits) - 1;
  const float scale = (high - low) / (last_level - first_level);
  const float inverse_scale = (last_level - first_level) / (high - low);
  const float zero_level =
      std::round(std::clamp(first_level - (low / scale), first_level, last_level));
  const float moved_low = (first_level - zero_level) * scale;
  const float moved_high = (last_level - zero_level) * scale;
  const float steps = (std::clamp(x, moved_low, moved_high) - moved_low) * inverse_scale;
  return (std::floor(steps + 0.5F) * scale) + moved_low;
}

/// The rounding counts as no change. Outside the moved range the gradient goes to the nearer limit.
Values fake_quantize_gradient(const Pullback& at) {
  const Value low = at.input(1);
  const Value first_level = low.like(at.number("narrow_range"));
  const Value last_level = low.like(std::exp2(at.number("num_bits")) - 1);
  const Value scale = (at.input(2) - low) / (last_level - first_level);
  const Value zero_level =
      at.node.add("clip", {first_level - (low / scale), first_level, last_level}).apply("round");
  const Value is_below = compare(at.x, "less", (first_level - zero_level) * scale);
  const Value is_above = compare(at.x, "greater", (last_level - zero_level) * scale);
  return {zeroed_where(logical_or(is_below, is_above), at.g), kept_where(is_below, at.g),
          kept_where(is_above, at.g)};
}

}  // namespace

OPDOCK_REGISTER(fake_quantize, registry) {
  registry.op("fake_quantize", "x rounded to one of 2^num_bits levels from about min to max")
      .inputs({"x", "min", "max"})
      .property("num_bits", 8)
      .at_least(2)
      .property("narrow_range", false)
      .validate([](const PropertyReader& properties) {
        require(properties.property<std::int64_t>("num_bits") <= 16, "num_bits is at most 16");
      })
      .elementwise<Types<float>>([](float x, float low, float high, float bits, float narrow) {
        return fake_quantize(x, low, high, bits, narrow);
      })
      .gradient(by_formulas(fake_quantize_gradient))
      .annotate("surrogate_gradient", true);
}

}  // namespace opdock::ops
