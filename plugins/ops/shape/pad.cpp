// Padding and cropping.
#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

#include "strided_copy.hpp"

namespace opdock::ops {
namespace {

/// One axis of the output: `before` new elements, `kept` elements of the input from `skipped` on,
/// and `after` new elements.
struct PaddedAxis {
  PaddedAxis(std::int64_t extent, std::int64_t pad_begin, std::int64_t pad_end)
      : before(std::max<std::int64_t>(pad_begin, 0)), after(std::max<std::int64_t>(pad_end, 0)) {
    require(pad_begin >= -add_dims(extent, after) && pad_end >= -add_dims(extent, before) &&
                (pad_begin >= 0 || pad_end >= -(extent + pad_begin)),
            "pads of ", pad_begin, " and ", pad_end, " remove more than an axis of size ", extent);
    skipped = before - pad_begin;
    kept = extent - skipped - (after - pad_end);
    if (kept < 0) {
      (before > 0 ? before : after) += std::exchange(kept, 0);
    }
  }

  std::int64_t size() const { return add_dims(add_dims(before, kept), after); }

  std::int64_t before;
  std::int64_t after;
  std::int64_t skipped = 0;
  std::int64_t kept = 0;
};

/// The axes that the pads apply to.
template <class Context>
Shape padded_axes(const Context& node, const IntegerList& pads, std::size_t rank) {
  Shape axes =
      node.has_input(3) ? IntegerList::of_input(node, 3, "axes").numbers() : axis_range(0, rank);
  require(pads.size() == 2 * axes.size(), "there must be ", 2 * axes.size(),
          " pads, two for each axis, but there are ", pads.size());
  axis_mask(axes, rank);
  for (std::int64_t& axis : axes) {
    axis = static_cast<std::int64_t>(normalize_axis(axis, rank));
  }
  return axes;
}

void infer_pad(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  Shape shape = node.shape(0);
  node.set_output(0, dtype, Shape::filled(shape.size(), unknown_dim));
  if (node.has_input(2)) {
    const Type value = node.input(2);
    require(value.dtype == dtype && may_equal(element_count(value.shape), 1),
            "the value must be one ", dtype, ", but is ", value);
  }
  const bool is_constant = node.property<std::string_view>("mode") == "constant";
  const IntegerList pads = IntegerList::of_input(node, 1, "pads");
  const Shape axes = padded_axes(node, pads, shape.size());
  for (std::size_t entry = 0; entry < axes.size(); ++entry) {
    std::int64_t& dim = shape[axes[entry]];
    const std::size_t end_entry = entry + axes.size();
    if (!pads.is_number(entry) || !pads.is_number(end_entry)) {
      dim = unknown_dim;
    } else if (!is_known(dim)) {
      dim = pads.number(entry) == 0 && pads.number(end_entry) == 0 ? dim : unknown_dim;
    } else {
      const PaddedAxis padded(dim, pads.number(entry), pads.number(end_entry));
      dim = padded.size();
      require(is_constant || padded.kept > 0 || dim == 0, "axis ", axes[entry],
              " has no elements to pad with");
    }
  }
  node.set_output(0, dtype, shape);
}

/// Grows the written part of the output, a box, along one axis after another. All but constant
/// borders are copied from within the box, so the corners come out as NumPy's do.
class BorderWriter {
 public:
  /// `value` is the constant, if the mode has one.
  BorderWriter(const Call& call, Shape sizes, Strided corner, TensorView value)
      : threads_(call.threads()),
        mode_(call.property<std::string_view>("mode")),
        value_(value),
        sizes_(std::move(sizes)),
        corner_(std::move(corner)) {}

  void grow(std::size_t axis, const PaddedAxis& padded) {
    grow_side(axis, padded.kept, padded.before, -1);
    grow_side(axis, padded.kept, padded.after, 1);
    corner_.first -= padded.before * corner_.strides[axis];
    sizes_[axis] = padded.size();
  }

 private:
  /// Writes `count` elements outward from one end of the `kept` elements of an axis.
  void grow_side(std::size_t axis, std::int64_t kept, std::int64_t count, std::int64_t direction) {
    const std::int64_t outward = direction * corner_.strides[axis];
    const std::int64_t edge = corner_.first + (direction > 0 ? (kept - 1) * outward : 0);
    const bool repeats_edge = mode_ == "edge" || kept == 1;
    const bool reflects = mode_ == "reflect";
    Shape sizes = sizes_;
    for (std::int64_t done = 0; done < count; done += sizes[axis]) {
      Strided target{corner_.tensor, corner_.strides, edge + ((done + 1) * outward)};
      target.strides[axis] = outward;
      Strided source = target;
      sizes[axis] = count - done;
      if (value_) {
        source = {value_, Shape::filled(sizes.size(), 0)};
      } else if (repeats_edge) {
        source.first = edge;
        source.strides[axis] = 0;
      } else if (reflects) {
        // Each round mirrors all that is written on this side about its outermost element.
        sizes[axis] = std::min(sizes[axis], kept - 1 + done);
        source.first -= 2 * outward;
        source.strides[axis] = -outward;
      } else {
        sizes[axis] = std::min(sizes[axis], kept + done);
        source.first -= (kept + done) * outward;
      }
      copy_strided(threads_, sizes, source, target);
    }
  }

  Threads threads_;
  std::string_view mode_;
  TensorView value_;
  Shape sizes_;
  Strided corner_;
};

void run_pad(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const IntegerList pads = IntegerList::of_input(call, 1, "pads");
  const Shape axes = padded_axes(call, pads, x.rank());
  const auto padded_axis = [&](std::size_t entry) {
    return PaddedAxis(x.dim(axes[entry]), pads.number(entry), pads.number(entry + axes.size()));
  };

  Shape kept = x.shape();
  Strided source{x, strides_of(x.dims())};
  Strided corner{output, strides_of(output.dims())};
  for (std::size_t entry = 0; entry < axes.size(); ++entry) {
    const PaddedAxis padded = padded_axis(entry);
    kept[axes[entry]] = padded.kept;
    source.first += padded.skipped * source.strides[axes[entry]];
    corner.first += padded.before * corner.strides[axes[entry]];
  }
  copy_strided(call.threads(), kept, source, corner);

  // An element of any dtype, whose bytes alone are read.
  alignas(16) std::array<std::byte, 16> zero_bytes{};
  opdock_tensor zero{};
  zero.data = zero_bytes.data();
  TensorView value;
  if (call.property<std::string_view>("mode") == "constant") {
    value = call.has_input(2) ? call.input(2) : TensorView(&zero);
  }
  BorderWriter writer(call, kept, corner, value);
  for (std::size_t entry = 0; entry < axes.size(); ++entry) {
    writer.grow(axes[entry], padded_axis(entry));
  }
}

Values constant_pad_gradient(const Backward& node) {
  const Value pads = node.input(1);
  const Value axes = node.input(3);
  Values gradients{node.add("pad", {node.grad(0), -pads, Value(), axes}), Value(), Value()};
  if (node.needs(2)) {
    const Value x = node.input(0);
    const Value border = node.add("pad", {zero_gradient_like(x), pads, x.like(1), axes});
    const Value sum = kept_where(compare(border, "equal", 1), node.grad(0)).apply("reduce");
    gradients[2] = reshape_like(sum, node.input(2));
  }
  return gradients;
}

/// Padding the positions along an axis tells where each element was copied from.
Values pad_gradient(const Backward& node) {
  if (node.property<std::string_view>("mode") == "constant") {
    return constant_pad_gradient(node);
  }
  const Value x = node.input(0);
  const Shape pads = node.input(1).constant().to_vector<std::int64_t>();
  const Shape axes = node.input(3) ? constant_integers(node.input(3)) : axis_range(0, x.rank());
  Value gradient = node.grad(0);
  for (std::size_t entry = 0; entry < axes.size(); ++entry) {
    const Shape own{pads[entry], pads[entry + axes.size()]};
    if (own != Shape{0, 0}) {
      const std::size_t axis = normalize_axis(axes[entry], x.rank());
      const Value extent = extent_along(x, axis);
      const Value sources =
          node.add("pad", {arange(extent), node.graph().integers(own)}, node.properties());
      gradient = scatter_add_along(gradient, sources, axis, extent);
    }
  }
  return {gradient, Value(), Value()};
}

/// Division truncates, so an odd element is added to, or taken from, the end.
Value decompose_center_crop_pad(const Decomposition& node) {
  const Value x = node.input(0);
  const Shape listed = node.has("axes") ? node.property<Shape>("axes") : axis_range(0, x.rank());
  const Value axes = node.graph().integers(listed);
  const Value wanted = reshape_to(cast_to(node.input(1), DType::int64), {std::ssize(listed)});
  const Value growth = wanted - gather(x.apply("shape_of"), axes);
  const Value before = growth / 2;
  const Value pads = concat({before, growth - before});
  return node.add("pad", {x, pads, Value(), axes});
}

}  // namespace

OPDOCK_REGISTER(pad, registry) {
  registry
      .op("pad", "Adds borders, given as all starts and then all ends; negative ones crop first")
      .inputs({"x", "pads", "value?", "axes?"})
      .property("mode", "constant")
      .one_of({"constant", "reflect", "edge", "wrap"})
      .infer(infer_pad)
      .kernel(run_pad)
      .gradient(pad_gradient);
  registry.op("center_crop_pad", "x cropped, or padded with zeros, to these sizes about its centre")
      .inputs({"x", "sizes"})
      .property("axes", PropertyKind::integers)
      .decompose(decompose_center_crop_pad);
}

}  // namespace opdock::ops
