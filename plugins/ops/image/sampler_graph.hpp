// The Sampler, written as gathers and arithmetic. The ops that sample have faster kernels, and are
// decomposed only for autodiff, with respect to the image and the positions alike.
#pragma once

#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/graph.hpp>
#include <vector>

#include "sampler.hpp"

namespace opdock::ops {

class SamplerGraph {
 public:
  /// `images` is [batch, size..., channels]. The points that are read have `point_rank` axes.
  SamplerGraph(Sampler sampler, Value images, std::size_t point_rank)
      : sampler_(sampler), images_(images), point_rank_(point_rank) {}

  /// [taps along each axis..., points..., channels]: the pixels that each point reads, times their
  /// weights. Its image and its position along each axis broadcast to the points.
  Value terms(Value image, const Values& positions) const {
    const Graph graph = images_.graph();
    const Shape shape = images_.known_shape();
    Value rows = image;
    Value weights;
    for (std::size_t axis = 0; axis < positions.size(); ++axis) {
      const std::int64_t size = shape[axis + 1];
      const Taps taps = taps_at(positions[axis], size, point_rank_ + positions.size() - 1 - axis);
      rows = (rows * static_cast<double>(size + (2 * border()))) + stored_pixels(taps.pixels, size);
      weights = weights ? weights * taps.weights : taps.weights;
    }
    const Value pads = graph.integers(Shape::filled(2 * positions.size(), border()));
    const Value table = graph.add(
        "pad", {images_, pads, Value(), graph.integers(axis_range(1, positions.size() + 1))});
    const Value pixels = gather(reshape(table, {-1, shape.back()}), rows);
    return pixels * unsqueeze(cast_to(weights, images_.dtype()), {-1});
  }

  /// [points..., channels].
  Value samples(Value image, const Values& positions) const {
    return reduce_along("sum", terms(image, positions), axis_range(0, positions.size()));
  }

 private:
  struct Taps {
    Value pixels;
    Value weights;
  };

  /// The zeros outside an image are one real pixel on each side.
  std::int64_t border() const { return sampler_.outside == Outside::zeros ? 1 : 0; }

  /// Each tap's weight as a polynomial in the distance from the pixel before, highest power first.
  std::vector<std::vector<double>> weight_polynomials() const {
    const double a = InterpolationKernel().coefficient;
    if (sampler_.interpolation == Interpolation::cubic) {
      return {
          {a, a + 2, -a - 2, -a}, {-2 * a, -a - 3, (2 * a) + 3, a}, {a, 0, -a, 0}, {0, 1, 0, 0}};
    }
    if (sampler_.interpolation == Interpolation::linear) {
      return {{-1, 1}, {1, 0}};
    }
    return {{0}, {1}};
  }

  Taps taps_at(Value position, std::int64_t size, std::size_t later_axes) const {
    const Graph graph = position.graph();
    if (!sampler_.mirrors()) {
      position = clip(position, -Sampler::beyond_any_filter,
                      static_cast<double>(size) + Sampler::beyond_any_filter);
    }
    const Value before =
        position.apply(sampler_.interpolation == Interpolation::nearest ? "round_even" : "floor");
    const Value fraction = position - before;
    Shape shape = Shape::filled(later_axes + 1, 1);
    Value weights;
    for (const std::vector<double>& factors : weight_polynomials()) {
      shape[0] = std::ssize(factors);
      const Value term = graph.constant(Tensor::of(shape, factors).cast(position.dtype()));
      weights = weights ? (weights * fraction) + term : term;
    }
    const Value offsets = constant_iota(graph, shape[0], later_axes, DType::int64);
    return {cast_to(before, DType::int64) + (offsets - (shape[0] > 2 ? 1 : 0)), weights};
  }

  Value stored_pixels(Value pixels, std::int64_t size) const {
    if (!sampler_.mirrors()) {
      const auto shift = static_cast<double>(border());
      return clip(pixels, -shift, static_cast<double>(size - 1) + shift) + shift;
    }
    const auto period = static_cast<double>(sampler_.period(size));
    const Value phase = pixels.graph().add("mod", {pixels, pixels.like(period)});
    const double turn = sampler_.outside == Outside::mirror_at_edge ? period - 1 : period;
    return pixels.graph().add("minimum", {phase, turn - phase});
  }

  Sampler sampler_;
  Value images_;
  std::size_t point_rank_;
};

/// Moves one axis to another place.
inline Value with_axis_moved(Value x, std::size_t from, std::size_t to) {
  Shape order = axis_range(0, x.rank());
  order.erase(from);
  order.insert(to, static_cast<std::int64_t>(from));
  return permute(x, order);
}

}  // namespace opdock::ops
