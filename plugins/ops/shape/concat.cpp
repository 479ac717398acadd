// Joining tensors along an axis, and cutting them apart again.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opdock/compose/gradients.hpp>
#include <opdock/kernels/copy_runs.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/integer_list.hpp>
#include <opdock/shapes/sizes.hpp>
#include <optional>
#include <vector>

#include "strided_copy.hpp"

namespace opdock::ops {
namespace {

/// The shape of two parts joined along `axis`.
Shape join_shapes(const Shape& left, const Shape& right, std::size_t axis) {
  Shape shape = left;
  bool fits = left.size() == right.size();
  for (std::size_t other = 0; fits && other < left.size(); ++other) {
    fits = other == axis || may_equal(left[other], right[other]);
    shape[other] = better_known(left[other], right[other]);
  }
  require(fits, "cannot join shapes ", left, " and ", right, " along axis ", axis);
  if (left[axis] == 0 || right[axis] == 0) {
    shape[axis] = left[axis] == 0 ? right[axis] : left[axis];
  } else {
    shape[axis] = add_dims(left[axis], right[axis]);
  }
  return shape;
}

std::vector<std::int64_t> joined_elements(const Inference& node) {
  std::vector<std::int64_t> elements;
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    const auto part = node.input(index).partial_elements();
    if (!part) {
      return {};
    }
    elements.insert(elements.end(), part->begin(), part->end());
  }
  return elements;
}

void infer_concat(const Inference& node) {
  infer_moved_dtype(node);
  Type output(node.common_dtype());
  bool all_ranked = true;
  std::size_t axis = 0;
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    const Type part = node.input(index);
    if (!part.ranked) {
      all_ranked = false;
    } else if (output.ranked) {
      output.shape = join_shapes(output.shape, part.shape, axis);
    } else {
      output = Type(output.dtype, part.shape);
      axis = indexed_axis(node, part.shape.size());
    }
  }
  if (output.ranked && !all_ranked) {
    output.shape[axis] = unknown_dim;
  }
  if (output.shape.size() == 1) {
    output.elements = joined_elements(node);
  }
  node.set_output(0, output);
}

/// Copies between a dense tensor and all its parts along an axis. Each thread takes a range of the
/// whole, a block at a time, so that narrow parts share its cache lines and small ones a task.
class PartCopy {
 public:
  /// The parts are the call's inputs if it joins them, and else its outputs.
  PartCopy(const Call& call, bool joins)
      : call_(call),
        joins_(joins),
        whole_(joins ? call.output(0) : call.input(0)),
        parts_(joins ? call.input_count() : call.output_count()),
        axis_(indexed_axis(call, whole_.rank())) {
    const AxisSplit split(whole_.dims(), axis_);
    rows_ = split.outer;
    slice_bytes_ = split.inner * static_cast<std::int64_t>(size_of(whole_.dtype()));
    row_bytes_ = split.extent * slice_bytes_;
  }

  void run() const {
    if (whole_.size() == 0) {
      return;
    }
    // Each block visits every part, so more parts make it larger.
    const std::int64_t block =
        std::max<std::int64_t>(16384, 256 * static_cast<std::int64_t>(parts_));
    const std::int64_t height = std::max<std::int64_t>(block / row_bytes_, 1);
    const std::int64_t across = divide_rounding_up(row_bytes_, block);
    const auto copy_blocks = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t task = begin; task < end;) {
        const std::int64_t row = task / across * height;
        const std::int64_t first = task % across;
        const std::int64_t count = std::min(end - task, across - first);
        copy(row, std::min(height, rows_ - row), first * block, (first + count) * block);
        task += count;
      }
    };
    const std::int64_t cost =
        height * ((row_bytes_ / across / 4) + std::min<std::int64_t>(parts_, 64));
    call_.threads().parallel_for(divide_rounding_up(rows_, height) * across, grain_for(cost),
                                 copy_blocks);
  }

 private:
  /// Copies the bytes [left, right) of some rows of the whole.
  void copy(std::int64_t row, std::int64_t rows, std::int64_t left, std::int64_t right) const {
    std::int64_t start = 0;
    for (std::size_t index = 0; index < parts_ && start < right; ++index) {
      const TensorView part = joins_ ? call_.input(index) : call_.output(index);
      const std::int64_t width = part.dims()[axis_] * slice_bytes_;
      const std::int64_t first = std::max(start, left);
      if (const std::int64_t bytes = std::min(start + width, right) - first; bytes > 0) {
        std::byte* in_whole = whole_.bytes() + (row * row_bytes_) + first;
        std::byte* in_part = part.bytes() + (row * width) + (first - start);
        // The rows of a part that is the whole follow each other.
        const std::int64_t runs = bytes == row_bytes_ ? 1 : rows;
        joins_ ? copy_runs(in_part, width, in_whole, row_bytes_, runs, bytes * (rows / runs))
               : copy_runs(in_whole, row_bytes_, in_part, width, runs, bytes * (rows / runs));
      }
      start += width;
    }
  }

  const Call& call_;
  bool joins_;
  TensorView whole_;
  std::size_t parts_;
  std::size_t axis_;
  std::int64_t rows_ = 0;
  std::int64_t slice_bytes_ = 0;
  std::int64_t row_bytes_ = 0;
};

bool is_dense(TensorView tensor) { return tensor.strides() == strides_of(tensor.dims()); }

/// A session's state has room to grow, so the first part and the result may have gaps.
void run_concat(const Call& call) {
  if (!call.is_in_place(0, 0) && is_dense(call.input(0)) && is_dense(call.output(0))) {
    PartCopy(call, true).run();
    return;
  }
  Strided whole{call.output(0), call.output(0).strides()};
  const std::size_t axis = indexed_axis(call, whole.tensor.rank());
  for (std::size_t index = 0; index < call.input_count(); ++index) {
    const TensorView part = call.input(index);
    if (index > 0 || !call.is_in_place(0, 0)) {
      copy_strided(call.threads(), part.dims(), {part, part.strides()}, whole);
    }
    whole.first += part.dims()[axis] * whole.strides[axis];
  }
}

Shape equal_sizes(std::int64_t extent, std::size_t parts, bool uneven) {
  if (!is_known(extent)) {
    return Shape::filled(parts, parts == 1 ? extent : unknown_dim);
  }
  const auto count = static_cast<std::int64_t>(parts);
  require(uneven || extent % count == 0, "a size of ", extent, " does not split into ", count,
          " equal parts");
  const std::int64_t size = divide_rounding_up(extent, count);
  Shape sizes;
  for (std::int64_t left = extent; sizes.size() < parts; left -= sizes.back()) {
    sizes.push_back(std::min(size, left));
  }
  return sizes;
}

Shape listed_sizes(std::int64_t extent, const IntegerList& listed) {
  Shape sizes;
  std::optional<std::size_t> open_part;
  std::int64_t total = 0;
  for (std::size_t part = 0; part < listed.size(); ++part) {
    if (listed.is_number(part) && listed.number(part) == -1) {
      require(!open_part, "the sizes have more than one -1");
      open_part = part;
    } else {
      sizes.push_back(listed.dim(part));
      total = add_dims(total, sizes.back());
    }
  }
  const bool known = is_known(total) && is_known(extent);
  require(!known || (open_part ? total <= extent : total == extent), "the sizes add up to ", total,
          ", but the axis has ", extent);
  if (open_part) {
    sizes.insert(*open_part, known ? extent - total : unknown_dim);
  }
  return sizes;
}

void infer_split(const Inference& node) {
  const DType dtype = infer_moved_dtype(node);
  const std::size_t parts = node.output_count();
  require(node.property_or<std::size_t>("parts", parts) == parts,
          "property 'parts' differs from the number of outputs, ", parts);
  Shape shape = node.shape(0);
  const std::size_t axis = indexed_axis(node, shape.size());
  const std::int64_t extent = shape[axis];
  const auto set_sizes = [&](const Shape& sizes) {
    require(sizes.size() == parts, "there are ", sizes.size(), " sizes for ", parts, " outputs");
    for (std::size_t part = 0; part < parts; ++part) {
      shape[axis] = sizes[part];
      node.set_output(part, dtype, shape);
    }
  };
  set_sizes(Shape::filled(parts, unknown_dim));
  set_sizes(node.has_input(1) ? listed_sizes(extent, IntegerList::of_input(node, 1, "sizes"))
                              : equal_sizes(extent, parts, node.property<bool>("uneven")));
}

void run_split(const Call& call) { PartCopy(call, false).run(); }

Values concat_gradient(const Backward& node) {
  const std::size_t axis = indexed_axis(node, node.grad(0).rank());
  Shape sizes;
  for (const Value part : node.inputs()) {
    sizes.push_back(part.dim(static_cast<std::int64_t>(axis)));
  }
  return node.graph().add("split", {node.grad(0), node.graph().integers(sizes)}, {{"axis", axis}},
                          sizes.size());
}

Value split_gradient(const Backward& node) {
  Values parts(node.output_count());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index] = gradient_or_zeros(node, index);
  }
  return concat(parts, node.property<std::int64_t>("axis"));
}

}  // namespace

OPDOCK_REGISTER(concat, registry) {
  registry.op("concat", "Joins tensors along an axis")
      .inputs({"parts..."})
      .required_property("axis", PropertyKind::integer)
      .trait(Trait::infers_contents)
      .annotate("moves_elements", true)
      .extends(0, 0)
      .strided_input(0)
      .infer(infer_concat)
      .kernel(run_concat)
      .gradient(concat_gradient);
  registry
      .op("split",
          "Cuts x along an axis into parts of these sizes (one may be -1), or into equal parts; "
          "with `uneven` the last may be smaller")
      .inputs({"x", "sizes?"})
      .outputs(1, OpBuilder::any_number)
      .property("axis", 0)
      .property("parts", PropertyKind::integer)
      .at_least(1)
      .property("uneven", false)
      .annotate("moves_elements", true)
      .infer(infer_split)
      .kernel(run_split)
      .gradient(split_gradient);
}

}  // namespace opdock::ops
