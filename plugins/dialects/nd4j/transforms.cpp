// The transforms of one or two inputs that only ND4J has.
#include <cmath>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/pullback.hpp>
#include <opdock/registration.hpp>

#include "exact_numbers.hpp"

namespace opdock::dialects {
namespace {

constexpr double stable_limit = 3.79297773665;
constexpr double rational_height = 1.7159;
constexpr double rational_quartic = 1.41645;

template <class T>
T stabilize(T x, T k) {
  constexpr auto cutoff = static_cast<T>(stable_limit);
  return std::abs(k * x) > cutoff ? std::copysign(cutoff, k * x) / k : x;
}

/// 1 / (1 + 1 / s) is 1 - 1 / (1 + s) without the cancellation for small s.
template <class T>
T rational_tanh(T x) {
  const T u = x / 3 * 2;
  const T series = std::abs(u) + (u * u * (1 + (static_cast<T>(rational_quartic) * u * u)));
  return std::copysign(static_cast<T>(rational_height), x) / (1 + (1 / series));
}

Value stabilize_gradient(const Pullback& at) {
  return zeroed_where(compare((at.x * at.number("k")).apply("abs"), "greater", stable_limit), at.g);
}

Value rational_tanh_gradient(const Pullback& at) {
  // The slope is below 1e-44 from here on, and the series would soon overflow.
  constexpr double flat_from = 1e9;
  const Value u = at.node.add("minimum", {at.x.apply("abs") * (2.0 / 3), at.x.like(flat_from)});
  const Value quartic = u * u * rational_quartic;
  const Value divisor = 1 + u + (u * u * (1 + quartic));
  return at.g * (rational_height * 2 / 3) * ((1 + (u * (2 + (4 * quartic)))) / divisor / divisor);
}

Value decompose_step(const Decomposition& node) {
  const Value x = node.input(0);
  return cast_to(compare_exactly(x, "greater", exact_property(node, "cutoff")), x.dtype());
}

Value decompose_set(const Decomposition& node) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  if (!y) {
    return x.apply("identity");
  }
  require_same_dtype(x, y);
  return node.add("broadcast", {y, x.apply("shape_of")}, {{"two_way", true}});
}

}  // namespace

OPDOCK_REGISTER(pairwise_transforms, registry) {
  registry.op("rsub", "y - x")
      .alias("reversesubtract")
      .family(Family::transform)
      .number(8)
      .inputs({"x", "y"})
      .decompose([](const Decomposition& node) { return node.input(1) - node.input(0); });
  registry.op("rdiv", "y / x; integers truncate, and fail on a zero divisor")
      .alias("reversedivide")
      .family(Family::transform)
      .number(18)
      .inputs({"x", "y"})
      .decompose([](const Decomposition& node) { return node.input(1) / node.input(0); });
  registry.op("set", "y, broadcast against x; x if there is no y")
      .family(Family::transform)
      .number(16)
      .inputs({"x", "y?"})
      .decompose(decompose_set);
}

OPDOCK_REGISTER(transforms, registry) {
  registry.op("timesoneminus", "x * (1 - x)")
      .family(Family::transform)
      .number(24)
      .decompose([](const Decomposition& node) { return node.input(0) * (1 - node.input(0)); });
  registry.op("cube", "x^3")
      .family(Family::transform)
      .number(49)
      .decompose(
          [](const Decomposition& node) { return node.input(0) * node.input(0) * node.input(0); });
  registry.op("step", "1 where x is above the cutoff, else 0")
      .family(Family::transform)
      .number(34)
      .property("cutoff", 0.0)
      .annotate("exact_integers", true)
      .decompose(decompose_step);
  registry.op("stabilize", "x limited so that |k * x| is at most 3.79297773665")
      .family(Family::transform)
      .number(28)
      .property("k", 1.0)
      .elementwise([](auto x, auto k) { return stabilize(x, k); })
      .gradient(by_formula(stabilize_gradient));
  registry.op("rationaltanh", "A rational function close to 1.7159 * tanh(2 * x / 3)")
      .alias("rational_tanh")
      .family(Family::transform)
      .number(53)
      .elementwise([](auto x) { return rational_tanh(x); })
      .gradient(by_formula(rational_tanh_gradient));
  registry.op("maxout", "m in place of every element; this is not the maxout layer")
      .family(Family::transform)
      .required_property("m", PropertyKind::real)
      .annotate("exact_integers", true)
      .decompose([](const Decomposition& node) {
        const Value x = node.input(0);
        return node.add("set", {x, exact_like(x, exact_property(node, "m"))});
      });
}

}  // namespace opdock::dialects
