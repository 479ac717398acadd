#include "singular_points.hpp"

#include <cmath>
#include <opdock/compose/value_queries.hpp>
#include <opdock/pattern.hpp>

namespace opdock::ops {
namespace {

/// Between many points, distances come from one matrix product, which is kept from falling below 0.
bool is_clamped_product(Node node) {
  const bool clamps = node.is("relu") || ((node.is("maximum") || node.is("clip")) &&
                                          node.input(1) && is_scalar_zero(node.input(1)));
  if (!clamps) {
    return false;
  }
  Node source = node.input(0).producer();
  while (source && source.has(Trait::view)) {
    source = source.input(0).producer();
  }
  return source.is("matmul");
}

class NormSearch {
 public:
  /// The norm of which x is a multiple, or nothing.
  Value factor_of(Value x) {
    if (is_norm(x)) {
      return x;
    }
    const Node node = skip_casts(x).producer();
    if (budget_ < 0 || (!node.is("mul") && !node.is("div"))) {
      return {};
    }
    const Value first = factor_of(node.input(0));
    return first || node.is("div") ? first : factor_of(node.input(1));
  }

 private:
  /// Whether it is made of squares or magnitudes in a way that cannot be negative.
  bool is_norm(Value x) {
    const Node node = skip_casts(x).producer();
    if (!node || --budget_ < 0) {
      return false;
    }
    if (node.is("abs") || is_clamped_product(node)) {
      return true;
    }
    if (node.is("power") && is_constant_where_all(node.input(1), [](double p) {
          return p > 0 && std::fmod(p, 2) == 0;
        })) {
      return true;
    }
    if (node.is("mul")) {
      return is_norm_product(node.input(0), node.input(1));
    }
    if (node.is("add")) {
      return is_norm_sum(node.input(0), node.input(1));
    }
    if (node.is("div")) {
      return is_weight(node.input(1)) && is_norm(node.input(0));
    }
    return (node.has(Trait::view) || node.is("permute") || node.is("reduce") || node.is("pool") ||
            node.is("power") || node.is("sqrt")) &&
           is_norm(node.input(0));
  }

  static bool is_weight(Value x) {
    return is_constant_where_all(x, [](double number) { return number >= 0; });
  }

  bool is_norm_product(Value first, Value second) {
    if (skip_casts(first) == skip_casts(second)) {
      return true;
    }
    return (is_weight(first) || is_norm(first)) && (is_weight(second) || is_norm(second));
  }

  /// With a positive constant in it, a sum is never 0.
  bool is_norm_sum(Value first, Value second) {
    return (is_scalar_zero(second) || is_norm(second)) && (is_scalar_zero(first) || is_norm(first));
  }

  /// Keeps the work for a graph linear in its size.
  int budget_ = 256;
};

}  // namespace

Value at_vanishing_norm(Value x) {
  const Value norm = NormSearch().factor_of(x);
  return norm ? compare(norm, "equal", 0) : norm;
}

Value arctangent_gradient_behind(Value gradient, Value quotient) {
  using namespace pattern;
  if (const auto zero = match_zero_mask(gradient)) {
    const Value inner = arctangent_gradient_behind(zero->rest, quotient);
    return inner ? zero->applied_to(inner) : inner;
  }
  Value incoming;
  Value tangent;
  const Pattern divisor = op("add", {number(1), op("mul", {any(tangent), any(tangent)})});
  const bool matches = match(gradient, op("div", {any(incoming), divisor})) && tangent == quotient;
  return matches ? incoming : Value();
}

}  // namespace opdock::ops
