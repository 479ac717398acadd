// Tests for NaN and infinity.
#include <cmath>
#include <limits>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>

namespace opdock::ops {
namespace {

/// float32 holds every value of the narrower floats, which have no arithmetic of their own.
Value comparable_floats(Value x) {
  const DType dtype = x.dtype();
  require(
      is_float(dtype) || (bit_width(dtype) <= 8 && !is_integer(dtype) && dtype != DType::boolean),
      ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  return is_float(dtype) ? x : cast_to(x, DType::float32);
}

Value decompose_is_inf(const Decomposition& node) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Value x = comparable_floats(node.input(0));
  const bool negative = node.property<bool>("detect_negative");
  if (node.property<bool>("detect_positive")) {
    return node.add("equal", {negative ? x.apply("abs") : x, x.like(infinity)});
  }
  return node.add(negative ? "equal" : "less", {x, x.like(-infinity)});
}

void run_check_finite(const Call& call) {
  for_each_element<double>(call.input(0), [&](double element) {
    if (!std::isfinite(element)) {
      fail(call.property<std::string_view>("message"), ": the tensor holds ",
           std::isnan(element) ? "NaN" : "an infinity");
    }
  });
  call.output(0).copy_from(call.input(0));
}

}  // namespace

OPDOCK_REGISTER(non_finite, registry) {
  registry.op("is_nan", "Whether x is NaN").decompose([](const Decomposition& node) {
    const Value x = comparable_floats(node.input(0));
    return node.add("not_equal", {x, x});
  });
  registry.op("is_inf", "Whether x is an infinity of a sign that is asked for")
      .property("detect_negative", true)
      .property("detect_positive", true)
      .decompose(decompose_is_inf);
  registry.op("check_finite", "x itself; fails with the message if it holds NaN or an infinity")
      .property("message", "check failed")
      .infer([](const Inference& node) {
        require_dtype(node.dtype(0), is_float);
        node.set_output(0, node.input(0).without_contents());
      })
      .kernel(run_check_finite)
      .gradient([](const Backward& node) {
        const auto text = node.property<std::string_view>("message");
        return node.grad(0).apply("check_finite",
                                  {{"message", message(text, ", in its gradient")}});
      });
}

}  // namespace opdock::ops
