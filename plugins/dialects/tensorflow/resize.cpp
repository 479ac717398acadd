// Resizing of NHWC images. TensorFlow finds its positions in float32, and so do these ops wherever
// the rounding decides which pixel is read.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <numeric>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <vector>

#include "operands.hpp"

namespace opdock::dialects {
namespace {

Value float_images(const Decomposition& node) {
  return cast_to(of_rank(node.input(0), 4, "the images"), DType::float32);
}

Value decompose_bilinear(const Decomposition& node) {
  const char* plain = node.property<bool>("half_pixel_centers") ? "half_pixel" : "asymmetric";
  return node.add(
      "resize", {float_images(node), Value(), node.input(1)},
      {{"mode", "linear"},
       {"axes", Shape{1, 2}},
       {"coordinates", node.property<bool>("align_corners") ? "align_corners" : plain}});
}

Value nearest_pixels(const Decomposition& node, Value input, Value output) {
  const auto real = [](Value x) { return cast_to(x, DType::float32); };
  const Value pixels = real(positions_below(output));
  const Value last = real(input) - 1;
  Value positions;
  if (node.property<bool>("align_corners")) {
    const Value intervals = node.add("maximum", {real(output) - 1, last.like(1)});
    positions = (pixels * (last / intervals)).apply("round");
  } else {
    const double centre = node.property<bool>("half_pixel_centers") ? 0.5 : 0;
    positions = (pixels + centre) * (real(input) / real(output));
  }
  return cast_to(node.add("minimum", {positions, last}), DType::int64);
}

Value decompose_nearest(const Decomposition& node) {
  const Graph graph = node.graph();
  const Value sizes = reshape_to(checked_non_negative(node.input(1), "a size"), {2});
  Value x = of_rank(node.input(0), 4, "the images");
  for (const std::int64_t axis : {2, 1}) {
    const Value output = gather(sizes, int64_constant(graph, axis - 1));
    x = gather(x, nearest_pixels(node, size_along(x, axis), output), axis);
  }
  return x;
}

/// Filter weights for the input pixels from `first` on. Indices are clamped to the image.
struct Span {
  std::int64_t first = 0;
  std::vector<float> weights;

  void normalize() {
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
    if (std::abs(total) >= 1000 * std::numeric_limits<float>::min()) {
      std::ranges::transform(weights, weights.begin(), [&](float each) { return each / total; });
    }
  }
};

/// The height (0) or the width (1), before and after.
struct ImageAxis {
  std::int64_t index;
  std::int64_t input;
  std::int64_t output;

  float step(const PropertyReader& properties) const {
    const std::int64_t ends = properties.property<bool>("align_corners") && output > 1 ? 1 : 0;
    return static_cast<float>(input - ends) / static_cast<float>(output - ends);
  }
};

using SpanRule = Span (*)(const Decomposition&, const ImageAxis&, float pixel);

Value blended(Value x, const ImageAxis& axis, const std::vector<Span>& spans) {
  std::int64_t width = 1;
  for (const Span& span : spans) {
    width = std::max(width, std::ssize(span.weights));
  }
  std::vector<std::int64_t> pixels;
  std::vector<float> weights;
  for (const Span& span : spans) {
    for (std::int64_t tap = 0; tap < width; ++tap) {
      const bool is_used = tap < std::ssize(span.weights);
      pixels.push_back(
          std::clamp<std::int64_t>(span.first + (is_used ? tap : 0), 0, axis.input - 1));
      weights.push_back(is_used ? span.weights[tap] : 0);
    }
  }
  const auto table = [&](const auto& entries) {
    return x.graph().constant(Tensor::of({axis.output, width}, entries));
  };
  const Value factors = with_trailing_axes(table(weights), 2, 2 - axis.index);
  // A pixel with no weight must not count, even if it is not finite.
  const Value is_unused = x.graph().add("equal", {factors, factors.like(0)});
  const Value terms =
      x.graph().add("where", {is_unused, x.like(0), gather(x, table(pixels), axis.index + 1)}) *
      factors;
  return reduce_along("sum", terms, {axis.index + 2});
}

std::vector<Span> spans_along(const Decomposition& node, const ImageAxis& axis, SpanRule rule) {
  // Each tap stores a weight and an index twice: in a vector and in a constant tensor.
  constexpr std::size_t tap_bytes = 2 * (sizeof(float) + sizeof(std::int64_t));
  check_room(std::max(axis.input, axis.output), sizeof(Span) + tap_bytes, "resizing an axis");
  std::vector<Span> spans(axis.output);
  for (std::int64_t pixel = 0; pixel < axis.output; ++pixel) {
    check_stop();
    spans[pixel] = rule(node, axis, static_cast<float>(pixel));
    check_room(multiply_dims(axis.output, std::ssize(spans[pixel].weights)), tap_bytes,
               "resizing an axis");
  }
  return spans;
}

Value resampled(const Decomposition& node, SpanRule rule) {
  const Shape sizes = constant_integers(node.input(1));
  require(sizes.size() == 2 && sizes[0] > 0 && sizes[1] > 0,
          "the size must be a positive height and width, but is ", list_text(sizes));
  check_room(element_count(sizes), sizeof(float), "a resized image");
  Value x = float_images(node);
  for (const std::int64_t index : {0, 1}) {
    const ImageAxis axis{index, x.dim(index + 1), sizes[index]};
    require(axis.input > 0, "cannot resize ", axis.input, " cells to ", axis.output);
    x = blended(x, axis, spans_along(node, axis, rule));
  }
  return x;
}

float keys_cubic(float distance, float a) {
  if (distance <= 1) {
    return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  }
  return a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// TensorFlow looks the weights up in a table, which rounds the position.
Span bicubic_span(const Decomposition& node, const ImageAxis& axis, float pixel) {
  constexpr float table_size = 1024;
  const bool is_centred = node.property<bool>("half_pixel_centers");
  const float position =
      is_centred ? ((pixel + 0.5F) * axis.step(node)) - 0.5F : pixel * axis.step(node);
  const float fraction = std::rint((position - std::floor(position)) * table_size) / table_size;
  Span span{static_cast<std::int64_t>(std::floor(position)) - 1, {}};
  for (const float distance : {1 + fraction, fraction, 1 - fraction, 2 - fraction}) {
    const std::int64_t source = span.first + std::ssize(span.weights);
    const bool is_dropped = is_centred && (source < 0 || source >= axis.input);
    span.weights.push_back(is_dropped ? 0 : keys_cubic(distance, is_centred ? -0.5F : -0.75F));
  }
  span.normalize();
  return span;
}

Span area_span(const Decomposition& node, const ImageAxis& axis, float pixel) {
  const float step = axis.step(node);
  const float start = pixel * step;
  const float end = (pixel + 1) * step;
  Span span{static_cast<std::int64_t>(start), {}};
  for (std::int64_t source = span.first; static_cast<float>(source) < end; ++source) {
    const auto edge = static_cast<float>(source);
    span.weights.push_back((std::min(edge + 1, end) - std::max(edge, start)) / step);
  }
  // Aligning the corners of a single pixel leaves no width to cover.
  span.weights.resize(std::max<std::size_t>(span.weights.size(), 1), 1);
  return span;
}

float lanczos(float distance, float radius) {
  const float angle = std::numbers::pi_v<float> * distance;
  return distance <= 1e-3F ? 1
                           : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

float mitchell_cubic(float x) {
  return x >= 1 ? (((((-7 * x) + 36) * x) - 60) * x + 32) / 18
                : ((((21 * x) - 36) * x * x) + 16) / 18;
}

/// The weight at each distance up to a radius.
struct SamplingKernel {
  static SamplingKernel named(std::string_view name) {
    if (name.starts_with("lanczos")) {
      const auto radius = static_cast<float>(name.back() - '0');
      return {radius, [radius](float x) { return lanczos(x, radius); }};
    }
    if (name == "gaussian") {
      return {1.5F, [](float x) { return x < 1.5F ? std::exp(-2 * x * x) : 0; }};
    }
    if (name == "box") {
      return {1, [](float x) { return x == 0.5F ? x : static_cast<float>(x < 0.5F); }};
    }
    if (name == "triangle") {
      return {1, [](float x) { return 1 - x; }};
    }
    if (name == "keyscubic") {
      return {2, [](float x) { return keys_cubic(x, -0.5F); }};
    }
    return {2, mitchell_cubic};
  }

  float radius;
  std::function<float(float)> weight;
};

Span transformed_span(const Decomposition& node, const ImageAxis& axis, float pixel) {
  const auto setting = [&](std::size_t input) {
    const std::vector<float> pair = node.input(input).constant().to_vector<float>();
    require(pair.size() == 2, "the scale and the translation must each be two numbers");
    return pair[axis.index];
  };
  const float step = 1 / setting(2);
  require(step > 0 && std::isfinite(step), "the scale must be positive and finite");
  const float position = ((pixel + 0.5F) * step) - (step * setting(3));
  const auto extent = static_cast<float>(axis.input);
  if (std::isnan(position) || position < 0 || position > extent) {
    return {};
  }
  const auto kernel = SamplingKernel::named(node.property<std::string_view>("kernel_type"));
  const float widening = node.property<bool>("antialias") ? std::max(step, 1.0F) : 1;
  const auto inside = [&](float source) {
    return static_cast<std::int64_t>(std::clamp(source, 0.0F, extent - 1));
  };
  const float reach = kernel.radius * widening;
  Span span{inside(std::ceil(position - reach - 0.5F)), {}};
  for (std::int64_t source = span.first; source <= inside(position + reach - 0.5F); ++source) {
    const float distance =
        std::abs((static_cast<float>(source) + 0.5F - position) * (1 / widening));
    span.weights.push_back(distance > kernel.radius ? 0 : kernel.weight(distance));
  }
  span.normalize();
  return span;
}

[[gnu::cold]] OpBuilder& resize_op(Registry& registry, const char* name, const char* summary) {
  return registry.op(name, summary)
      .inputs({"images", "size"})
      .property("align_corners", false)
      .property("half_pixel_centers", false)
      .validate([](const PropertyReader& properties) {
        require(!properties.property<bool>("align_corners") ||
                    !properties.property<bool>("half_pixel_centers"),
                "align_corners cannot be combined with half_pixel_centers");
      });
}

}  // namespace

OPDOCK_REGISTER(resize, registry) {
  resize_op(registry, "tensorflow.ResizeBilinear", "A linear resize to float32")
      .decompose(decompose_bilinear);
  resize_op(registry, "tensorflow.ResizeNearestNeighbor", "A resize that copies cells")
      .decompose(decompose_nearest);
  resize_op(registry, "tensorflow.ResizeBicubic", "A cubic resize to float32")
      .decompose([](const Decomposition& node) { return resampled(node, bicubic_span); });
  registry.op("tensorflow.ResizeArea", "The float32 mean of the area that each new cell covers")
      .inputs({"images", "size"})
      .property("align_corners", false)
      .decompose([](const Decomposition& node) { return resampled(node, area_span); });
  registry.op("tensorflow.ScaleAndTranslate", "Images scaled and then moved, in float32")
      .inputs({"images", "size", "scale", "translation"})
      .property("kernel_type", "lanczos3")
      .one_of({"lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic",
               "mitchellcubic"})
      .property("antialias", true)
      .decompose([](const Decomposition& node) { return resampled(node, transformed_span); });
}

}  // namespace opdock::dialects
