// Layer normalisation.
#include <cmath>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/norms.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/indices.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

void infer_layer_norm(const Inference& node) {
  require_dtype(node.common_dtype(), is_float);
  node.set_output(0, node.input(0).without_contents());
  const Shape shape = node.shape(0);
  indexed_axis(node, shape.size());
  for (std::size_t index = 1; index < node.input_count(); ++index) {
    if (node.has_input(index)) {
      require(may_broadcast_to(node.shape(index), shape), "a scale or bias of shape ",
              node.shape(index), " does not broadcast to ", shape);
    }
  }
}

/// A scale or bias, read as if it had the shape of x.
template <class T>
class RowParameter {
 public:
  /// An absent input is `neutral` everywhere.
  RowParameter(const Call& call, std::size_t index, std::size_t axis, T neutral)
      : neutral_(neutral), dims_(call.input(0).dims()), row_dims_(dims_.subspan(axis)) {
    if (call.has_input(index)) {
      data_ = call.input(index).data<T>();
      strides_ = broadcast_strides(call.input(index).dims(), dims_.size());
      row_strides_ = strides_.slice(axis, dims_.size());
      is_dense_ = row_strides_ == broadcast_strides(row_dims_, row_dims_.size());
    }
  }

  /// Moves to the row that begins at this element of x.
  void seek(std::int64_t first) { row_ = data_ != nullptr ? offset_of(first, dims_, strides_) : 0; }
  T operator[](std::int64_t column) const {
    if (data_ == nullptr) {
      return neutral_;
    }
    return data_[row_ + (is_dense_ ? column : offset_of(column, row_dims_, row_strides_))];
  }

 private:
  T neutral_;
  Dims dims_;
  Dims row_dims_;
  const T* data_ = nullptr;
  Shape strides_;
  Shape row_strides_;
  bool is_dense_ = false;
  std::int64_t row_ = 0;
};

struct RowMoments {
  double mean = 0;
  double variance = 0;
};

/// Takes two passes, since the mean of squares cancels when the mean is large.
template <class T>
RowMoments moments_of(const T* row, std::int64_t width) {
  RowMoments moments;
  for (std::int64_t column = 0; column < width; ++column) {
    moments.mean += row[column];
  }
  moments.mean /= static_cast<double>(width);
  for (std::int64_t column = 0; column < width; ++column) {
    moments.variance += (row[column] - moments.mean) * (row[column] - moments.mean);
  }
  moments.variance /= static_cast<double>(width);
  return moments;
}

template <class T>
void normalize_rows(const Call& call, std::size_t axis, std::int64_t begin, std::int64_t end) {
  const std::int64_t width = element_count(call.input(0).dims().subspan(axis));
  const auto epsilon = call.property<double>("epsilon");
  RowParameter<T> scale(call, 1, axis, 1);
  RowParameter<T> bias(call, 2, axis, 0);
  for (std::int64_t first = begin * width; first < end * width; first += width) {
    const T* row = call.input(0).data<T>() + first;
    T* output = call.output(0).data<T>() + first;
    const RowMoments moments = moments_of(row, width);
    const double factor = 1 / std::sqrt(moments.variance + epsilon);
    scale.seek(first);
    bias.seek(first);
    for (std::int64_t column = 0; column < width; ++column) {
      const double normalized = (row[column] - moments.mean) * factor;
      output[column] = static_cast<T>((normalized * scale[column]) + bias[column]);
    }
  }
}

void run_layer_norm(const Call& call) {
  const TensorView x = call.input(0);
  if (x.size() == 0) {
    return;
  }
  const std::size_t axis = indexed_axis(call, x.rank());
  const std::int64_t rows = element_count(x.dims().first(axis));
  const auto normalize = [&](std::int64_t begin, std::int64_t end) {
    dispatch<Floats>(x.dtype(), [&]<class T>() { normalize_rows<T>(call, axis, begin, end); });
  };
  call.threads().parallel_for(rows, grain_for(x.size() / rows), normalize);
}

Values layer_norm_gradient(const Backward& node) {
  const Value x = widened(node.input(0));
  const Value gradient = widened(node.grad(0));
  const Value normalized = x.apply("layer_norm", node.properties());
  const auto fitted = [&](Value whole, std::size_t index) {
    const Value input = node.input(index);
    return cast_to(node.add("gradient_fit", {whole, widened(input)}), input.dtype());
  };
  Values gradients(3);
  if (node.needs(0)) {
    const Shape axes = axis_range(indexed_axis(node, x.rank()), x.rank());
    const auto row_mean = [&](Value terms) { return reduce_along("mean", terms, axes, true); };
    const Value scaled = node.input(1) ? gradient * widened(node.input(1)) : gradient;
    const Value along_row = row_mean(scaled * normalized);
    const Value across = scaled - row_mean(scaled) - (normalized * along_row);
    const Value variance = moments_along(x, axes).variance + node.property<double>("epsilon");
    gradients[0] = fitted(across * variance.apply("sqrt").apply("reciprocal"), 0);
  }
  gradients[1] = node.needs(1) ? fitted(gradient * normalized, 1) : Value();
  gradients[2] = node.needs(2) ? fitted(gradient, 2) : Value();
  return gradients;
}

}  // namespace

OPDOCK_REGISTER(layer_norm, registry) {
  registry
      .op("layer_norm",
          "Gives x mean 0 and variance 1 over the axes from `axis` on, then scales and shifts it")
      .inputs({"x", "scale?", "bias?"})
      .property("axis", -1)
      .property("epsilon", 1e-5)
      .infer(infer_layer_norm)
      .kernel(widen_halves(run_layer_norm))
      .gradient(layer_norm_gradient);
}

}  // namespace opdock::ops
