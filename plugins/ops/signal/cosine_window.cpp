// The windows of Hann, Hamming and Blackman.
#include <cstddef>
#include <numbers>
#include <opdock/compose/axis_size.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/registration.hpp>
#include <vector>

namespace opdock::ops {
namespace {

Value decompose_cosine_window(const Decomposition& node) {
  require_dtype(node.input(0).dtype(), is_integer);
  Value window = node.add("fill", {reshape_to(node.input(0), {1})}, {{"value", Tensor::of(0.0)}});
  const Value size = cast_to(reshape_to(node.input(0), {}), DType::float64);
  const Value turns = cast_to(positions_along(window, -1), DType::float64) /
                      (node.property<bool>("periodic") ? size : size - 1);
  const auto coefficients = node.property<std::vector<double>>("coefficients");
  for (std::size_t harmonic = 0; harmonic < coefficients.size(); ++harmonic) {
    const Value angles = turns * (2 * std::numbers::pi * static_cast<double>(harmonic));
    window = window + (angles.apply("cos") * coefficients[harmonic]);
  }
  return cast_to(window, node.property<DType>("dtype"));
}

}  // namespace

OPDOCK_REGISTER(cosine_window, registry) {
  registry
      .op("cosine_window",
          "The sum of coefficients[k] * cos(2 pi k i / n) for each i; n is the size, less 1 unless "
          "periodic")
      .inputs({"size"})
      .required_property("coefficients", PropertyKind::reals)
      .property("periodic", true)
      .property("dtype", DType::float32)
      .decompose(decompose_cosine_window);
}

}  // namespace opdock::ops
