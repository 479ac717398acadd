// The rounding that quantisation-aware training leaves in a graph of floats.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/compose/pullback.hpp>

#include "definitions.hpp"

namespace opdock::ops {
namespace {

/// The range moves so that 0 is one of its levels. Ties decide a whole step, so the arithmetic
/// stays in float32.
float fake_quantize(float x, float low, float high, float bits, float first_code) {
  if (low == 0 && high == 0) {
    return 0;
  }
  require(low < high, "the range must rise, but is from ", low, " to ", high);
  const float last_code = std::exp2(bits) - 1;
  const float scale = (high - low) / (last_code - first_code);
  const float inverse_scale = (last_code - first_code) / (high - low);
  const float zero_code = std::round(std::clamp(first_code - (low / scale), first_code, last_code));
  const float moved_low = (first_code - zero_code) * scale;
  const float moved_high = (last_code - zero_code) * scale;
  const float steps = (std::clamp(x, moved_low, moved_high) - moved_low) * inverse_scale;
  return (std::floor(steps + 0.5F) * scale) + moved_low;
}

/// The rounding counts as no change. Outside the moved range the gradient goes to the nearer limit.
Values fake_quantize_gradient(const Pullback& at) {
  const Value low = at.input(1);
  const Value first_code = low.like(at.number("narrow_range"));
  const Value last_code = low.like(std::exp2(at.number("num_bits")) - 1);
  const Value scale = (at.input(2) - low) / (last_code - first_code);
  const Value zero_code =
      at.node.add("clip", {first_code - (low / scale), first_code, last_code}).apply("round");
  const Value is_below = holds(at.x, "less", (first_code - zero_code) * scale);
  const Value is_above = holds(at.x, "greater", (last_code - zero_code) * scale);
  return {zeroed_where(either_holds(is_below, is_above), at.g), kept_where(is_below, at.g),
          kept_where(is_above, at.g)};
}

}  // namespace

void define_fake_quantize(Registry& registry) {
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
