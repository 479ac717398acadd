#include "masked_gradient.hpp"

#include <algorithm>
#include <array>
#include <opdock/compose/value_queries.hpp>
#include <string_view>
#include <vector>

namespace opdock::ops {
namespace {

/// Each search looks at this many nodes, so that the work for a graph is linear in its size.
constexpr int max_nodes_searched = 48;

/// The ops that give an infinity or NaN for some ordinary numbers.
constexpr std::array<std::string_view, 16> singular_ops{
    "acos",  "acosh", "asin",  "atanh",  "cosh",  "digamma",    "div",  "exp",
    "expm1", "log",   "log1p", "lgamma", "power", "reciprocal", "sinh", "sqrt"};

bool may_be_singular(Value value, int& budget) {
  const Node node = value ? value.producer() : Node();
  if (!node || !node.is_elementwise() || !is_float(value.type().dtype) || --budget < 0) {
    return false;
  }
  return std::ranges::count(singular_ops, node.op()) > 0 ||
         std::ranges::any_of(node.inputs(),
                             [&](Value input) { return may_be_singular(input, budget); });
}

struct ZeroFactor {
  ZeroMask zero;
  /// Whether it has since been multiplied by what may not be finite.
  bool is_at_risk;
};

using ZeroFactors = std::vector<ZeroFactor>;

class ZeroFactorSearch {
 public:
  ZeroFactors in(Value value) {
    const Node node = skip_casts(value).producer();
    if (!node || --budget_ < 0) {
      return {};
    }
    if (const auto zero = match_zero_mask(node.output())) {
      ZeroFactors factors = in(zero->rest);
      std::erase_if(factors, [&](const ZeroFactor& own) { return own.zero.same_places(*zero); });
      factors.push_back({*zero, false});
      return factors;
    }
    if (node.is("mul")) {
      return in_product(node.input(0), node.input(1));
    }
    if (node.is("div")) {
      return endangered(in(node.input(0)), !node.input(1).is_constant());
    }
    if (node.is("add") || node.is("sub")) {
      return in_both(node.input(0), node.input(1));
    }
    return node.is("neg") ? in(node.input(0)) : ZeroFactors();
  }

 private:
  static ZeroFactors endangered(ZeroFactors factors, bool is_at_risk) {
    for (ZeroFactor& factor : factors) {
      factor.is_at_risk = factor.is_at_risk || is_at_risk;
    }
    return factors;
  }

  ZeroFactors in_product(Value first, Value second) {
    ZeroFactors all;
    for (const auto& [own, other] : {std::pair(first, second), std::pair(second, first)}) {
      if (const ZeroFactors factors = in(own); !factors.empty()) {
        int budget = max_nodes_searched;
        std::ranges::copy(endangered(factors, may_be_singular(other, budget)),
                          std::back_inserter(all));
      }
    }
    return all;
  }

  ZeroFactors in_both(Value first, Value second) {
    // Sums of gradients grow on the left, so the right term is the quicker to rule out.
    const ZeroFactors right = in(second);
    ZeroFactors common;
    for (const ZeroFactor& factor : right.empty() ? right : in(first)) {
      const auto match = std::ranges::find_if(
          right, [&](const ZeroFactor& other) { return other.zero.same_places(factor.zero); });
      if (match != right.end()) {
        common.push_back({factor.zero, factor.is_at_risk || match->is_at_risk});
      }
    }
    return common;
  }

  int budget_ = max_nodes_searched;
};

}  // namespace

Value with_masks_reapplied(Value gradient) {
  for (const ZeroFactor& factor : ZeroFactorSearch().in(gradient)) {
    gradient = factor.is_at_risk ? factor.zero.applied_to(gradient) : gradient;
  }
  return gradient;
}

}  // namespace opdock::ops
