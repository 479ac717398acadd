// Argmax and argmin.
#include <algorithm>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/extrema.hpp>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

void infer_arg_reduce(const Inference& node) {
  require_dtype(node.dtype(0), is_convertible);
  node.set_output(0, DType::int64);
  Shape shape = node.shape(0);
  const std::size_t axis = normalize_axis(node.property<std::int64_t>("axis"), shape.size());
  require(shape[axis] != 0, "axis ", axis, " of shape ", shape, " has no element to choose");
  if (node.property<bool>("keep_dims")) {
    shape[axis] = 1;
  } else {
    shape.erase(axis);
  }
  node.set_output(0, DType::int64, shape);
}

struct ArgOrder {
  bool largest;
  bool select_last;
  bool skip_nan;

  template <class T>
  bool beats(T candidate, T best) const {
    if (is_nan(candidate)) {
      return !skip_nan && (select_last || !is_nan(best));
    }
    if (is_nan(best)) {
      return skip_nan;
    }
    return candidate == best ? select_last : (candidate > best) == largest;
  }

  template <class T>
  std::int64_t winner(const T* line, std::int64_t extent, std::int64_t stride) const {
    constexpr std::int64_t between_polls = 1 << 20;
    std::int64_t position = 0;
    T best = line[0];
    for (std::int64_t first = 1; first < extent; first += between_polls) {
      if (first > 1) {
        check_stop();
      }
      for (std::int64_t index = first; index < std::min(extent, first + between_polls); ++index) {
        const T candidate = line[index * stride];
        if (!(largest ? candidate < best : candidate > best) && beats(candidate, best))
            [[unlikely]] {
          best = candidate;
          position = index;
        }
      }
    }
    return position;
  }
};

void run_arg_reduce(const Call& call) {
  const TensorView x = call.input(0);
  const AxisSplit split(x.dims(), normalize_axis(call.property<std::int64_t>("axis"), x.rank()));
  const ArgOrder order{call.property<std::string_view>("kind") == "max",
                       call.property<bool>("select_last"), call.property<bool>("skip_nan")};
  auto* positions = call.output(0).data<std::int64_t>();
  const auto search_lines = [&, order](std::int64_t begin, std::int64_t end) {
    dispatch<Numbers::With<bool>>(x.dtype(), [&]<class T>() {
      for (std::int64_t line = begin; line < end; ++line) {
        positions[line] =
            order.winner(x.data_as<T>() + split.line_start(line), split.extent, split.inner);
      }
    });
  };
  call.threads().parallel_for(call.output(0).size(), grain_for(split.extent), search_lines);
}

}  // namespace

OPDOCK_REGISTER(arg_reduce, registry) {
  registry
      .op("arg_reduce",
          "The int64 position of the largest or smallest element along an axis; NaN wins, unless "
          "it is skipped")
      .property("kind", "max")
      .one_of({"max", "min"})
      .property("axis", 0)
      .property("keep_dims", false)
      .property("select_last", false)
      .property("skip_nan", false)
      .infer(infer_arg_reduce)
      .kernel(widen_halves(run_arg_reduce))
      .zero_gradient();
}

}  // namespace opdock::ops
