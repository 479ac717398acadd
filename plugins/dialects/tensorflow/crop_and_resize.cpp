// TensorFlow's CropAndResize: boxes of NHWC images, sampled on a grid.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock::dialects {
namespace {

void infer_crops(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  require_dtype(node.dtype(2), is_integer);
  node.set_output(0, DType::float32, Shape::filled(4, unknown_dim));
  const Shape images = node.shape(0);
  const Shape boxes = node.shape(1);
  const Shape sources = node.shape(2);
  require(images.size() == 4 && sources.size() == 1 &&
              std::ranges::equal(boxes, Shape{sources[0], 4}, may_equal),
          "expected images of rank 4, boxes [count, 4] and indices [count], but got ", images, ", ",
          boxes, " and ", sources);
  const Shape size = IntegerList::of_input(node, 3, "the crop's size").dims();
  require(size.size() == 2 && size[0] != 0 && size[1] != 0,
          "the crop's size must be a positive height and width, but is ", size);
  node.set_output(0, DType::float32, {boxes[0], size[0], size[1], images[3]});
}

/// A position between two pixels of an axis.
struct Sample {
  bool is_inside = false;
  std::int64_t low = 0;
  std::int64_t high = 0;
  float fraction = 0;
};

/// `from` and `to` are normalized coordinates: 0 is the first pixel, and 1 the last.
Buffer<Sample> samples_along(const Call& call, std::int64_t axis, float from, float to) {
  const std::int64_t count = call.output(0).dim(axis);
  const std::int64_t extent = call.input(0).dim(axis);
  const bool picks = call.property<std::string_view>("method") == "nearest";
  const auto last = static_cast<float>(extent - 1);
  const float step = count > 1 ? (to - from) * last / static_cast<float>(count - 1) : 0;
  const float start = count > 1 ? from * last : 0.5F * (from + to) * last;
  const auto pixel_at = [&](float whole) {
    return std::min(static_cast<std::int64_t>(whole), extent - 1);
  };
  check_room(count, sizeof(Sample), "sampling a box");
  Buffer<Sample> samples(count);
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    const float exact = start + (static_cast<float>(pixel) * step);
    if (exact >= 0 && exact <= last) {
      const float position = picks ? std::round(exact) : exact;
      samples[pixel] = {true, pixel_at(position), pixel_at(std::ceil(position)),
                        position - std::floor(position)};
    }
  }
  return samples;
}

/// Unlike std::lerp, it keeps a NaN at either end.
float between(float low, float high, float fraction) {
  return fraction == 0 ? low : ((1 - fraction) * low) + (fraction * high);
}

void crop_box(const Call& call, const float* image, const float* box, float* target) {
  const std::int64_t width = call.input(0).dim(2);
  const std::int64_t channels = call.input(0).dim(3);
  require(std::all_of(box, box + 4, [](float edge) { return std::isfinite(edge); }),
          "the edges of a box must be finite");
  const auto outside = call.property<float>("extrapolation_value");
  const Buffer<Sample> columns = samples_along(call, 2, box[1], box[3]);
  StopCheck stop;
  for (const Sample& row : samples_along(call, 1, box[0], box[2])) {
    stop.after(std::ssize(columns) * channels);
    for (const Sample& column : columns) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto along_row = [&](std::int64_t y) {
          const float* line = image + (y * width * channels) + channel;
          return between(line[column.low * channels], line[column.high * channels],
                         column.fraction);
        };
        *target++ = row.is_inside && column.is_inside
                        ? between(along_row(row.low), along_row(row.high), row.fraction)
                        : outside;
      }
    }
  }
}

void run_crops(const Call& call) {
  const Elements<float> images(call.input(0));
  const Elements<float> boxes(call.input(1));
  const Elements<std::int64_t> sources(call.input(2));
  const std::int64_t batch = call.input(0).dim(0);
  const std::int64_t image_size = element_count(call.input(0).dims().subspan(1));
  const std::int64_t crop_size = element_count(call.output(0).dims().subspan(1));
  const auto crop_boxes = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t box = begin; box < end; ++box) {
      require(sources[box] >= 0 && sources[box] < batch && image_size > 0, "box ", box,
              " names image ", sources[box], " of a batch of shape ", call.input(0).shape());
      crop_box(call, images.data() + (sources[box] * image_size), boxes.data() + (4 * box),
               call.output(0).data<float>() + (box * crop_size));
    }
  };
  call.threads().parallel_for(std::ssize(sources), grain_for(crop_size), crop_boxes);
}

/// samples_along in a graph, for points [boxes, rows, columns].
struct CropPoints {
  CropPoints(const Decomposition& node, std::int64_t axis) {
    const auto edge = [&](std::int64_t index) {
      return with_trailing_axes(gather_at(cast_to(node.input(1), DType::float32), 1, index), 1, 2);
    };
    const Value from = edge(axis);
    const Value to = edge(axis + 2);
    const std::int64_t count = node.input(3).constant().to_vector<std::int64_t>().at(axis);
    const auto last = static_cast<double>(node.input(0).dim(axis + 1) - 1);
    const Value pixels = constant_iota(node.graph(), count, 1 - axis, DType::float32);
    const Value exact =
        count > 1 ? (from * last) + (pixels * ((to - from) * last / static_cast<double>(count - 1)))
                  : ((from + to) * 0.5 * last) + pixels;
    is_inside = node.add("equal", {exact, clip(exact, 0, last)});
    position =
        node.property<std::string_view>("method") == "nearest" ? exact.apply("round") : exact;
  }

  Value is_inside;
  Value position;
};

Value decompose_crops(const Decomposition& node) {
  const CropPoints rows(node, 0);
  const CropPoints columns(node, 1);
  const Value sources = checked_non_negative(cast_to(node.input(2), DType::int64));
  const Value samples = node.add(
      "bilinear_samples", {cast_to(node.input(0), DType::float32),
                           with_trailing_axes(sources, 1, 2), rows.position, columns.position});
  const Value is_inside = node.add("logical_and", {rows.is_inside, columns.is_inside});
  return node.add("where", {with_trailing_axes(is_inside, 3, 1), samples,
                            samples.like(node.property<double>("extrapolation_value"))});
}

}  // namespace

OPDOCK_REGISTER(crop_and_resize, registry) {
  registry
      .op("tensorflow.CropAndResize",
          "Each box (top, left, bottom, right; from 0 to 1) of its image, resampled in float32")
      .inputs({"images", "boxes", "image_indices", "size"})
      .property("method", "bilinear")
      .one_of({"bilinear", "nearest"})
      .property("extrapolation_value", 0.0)
      .infer(infer_crops)
      .kernel(run_crops)
      .decompose(decompose_crops);
}

}  // namespace opdock::dialects
