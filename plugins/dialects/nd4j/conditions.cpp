// Ops that test each element against a condition: a mode, a number `compare` and a tolerance `eps`.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/compose/gradients.hpp>
#include <opdock/compose/masks.hpp>
#include <opdock/registration.hpp>
#include <string_view>
#include <utility>

#include "axes.hpp"
#include "exact_numbers.hpp"

namespace opdock::dialects {
namespace {

/// The tests that modes are made of. Those of a magnitude compare on both sides, since the lowest
/// integer has no absolute value.
struct Tested {
  Value is(std::string_view comparison) const { return compare_exactly(v, comparison, compare); }

  Value inside(Exact low, Exact high, bool inclusive) const {
    return v.graph().add("logical_and",
                         {compare_exactly(v, inclusive ? "greater_equal" : "greater", low),
                          compare_exactly(v, inclusive ? "less_equal" : "less", high)});
  }
  Value outside(Exact low, Exact high, bool inclusive) const {
    return v.graph().add("logical_or",
                         {compare_exactly(v, inclusive ? "less_equal" : "less", low),
                          compare_exactly(v, inclusive ? "greater_equal" : "greater", high)});
  }
  Value magnitude_below(bool or_equal) const { return inside(-compare, compare, or_equal); }
  Value magnitude_above(bool or_equal) const { return outside(-compare, compare, or_equal); }

  Value distance() const { return (v - exact_like(v, compare)).apply("abs"); }
  /// Between integers only the whole part of eps counts, and a large one has no room for the rest.
  Exact reach() const { return compare == std::floor(compare) ? std::floor(eps) : eps; }
  Value near() const {
    return is_float(v.dtype()) ? compare_exactly(distance(), "less_equal", eps)
                               : inside(compare - reach(), compare + reach(), true);
  }
  Value far() const {
    return is_float(v.dtype()) ? compare_exactly(distance(), "greater", eps)
                               : outside(compare - reach(), compare + reach(), false);
  }

  Value not_a_number() const { return v.graph().add("not_equal", {v, v}); }
  Value finite() const { return inside(-infinity, infinity, false); }
  Value infinite() const { return outside(-infinity, infinity, true); }

  static constexpr Exact infinity = std::numeric_limits<Exact>::infinity();
  Value v;
  Exact compare;
  Exact eps;
};

struct ConditionMode {
  const char* name;
  Value (*test)(const Tested&);
};

/// A mode's position is its number.
constexpr std::array<ConditionMode, 16> condition_modes{{
    {"EPSILON_EQUALS", [](const Tested& v) { return v.near(); }},
    {"EPSILON_NOT_EQUALS", [](const Tested& v) { return v.far(); }},
    {"LESS_THAN", [](const Tested& v) { return v.is("less"); }},
    {"GREATER_THAN", [](const Tested& v) { return v.is("greater"); }},
    {"LESS_THAN_OR_EQUAL", [](const Tested& v) { return v.is("less_equal"); }},
    {"GREATER_THAN_OR_EQUAL", [](const Tested& v) { return v.is("greater_equal"); }},
    {"ABS_LESS_THAN", [](const Tested& v) { return v.magnitude_below(false); }},
    {"ABS_GREATER_THAN", [](const Tested& v) { return v.magnitude_above(false); }},
    {"IS_INFINITE", [](const Tested& v) { return v.infinite(); }},
    {"IS_NAN", [](const Tested& v) { return v.not_a_number(); }},
    // Despite its name, ND4J's kernels take no absolute value here.
    {"ABS_EQUALS", [](const Tested& v) { return v.is("equal"); }},
    {"NOT_EQUALS", [](const Tested& v) { return v.is("not_equal"); }},
    {"ABS_GREATER_OR_EQUAL", [](const Tested& v) { return v.magnitude_above(true); }},
    {"ABS_LESS_THAN_OR_EQUAL", [](const Tested& v) { return v.magnitude_below(true); }},
    {"IS_FINITE", [](const Tested& v) { return v.finite(); }},
    {"NOT_FINITE", [](const Tested& v) { return v.finite().apply("logical_not"); }},
}};

Value matching(const PropertyReader& condition, Value v) {
  const auto* mode = std::ranges::find(
      condition_modes, condition.property<std::string_view>("mode"), &ConditionMode::name);
  return mode->test({v, exact_property(condition, "compare"), exact_property(condition, "eps")});
}

/// car tests x; cas tests y if it has one.
enum class Subject : std::uint8_t { x, y };

Value replaced_where(const Decomposition& node, Subject subject, Value x, Value y) {
  if (y) {
    require_same_dtype(x, y);
  }
  return matching(node, subject == Subject::y && y ? y : x);
}

Value replace_matches(const Decomposition& node, Subject subject) {
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Value mask = replaced_where(node, subject, x, y);
  return node.add("where", {mask, y ? y : exact_like(x, exact_property(node, "set")), x});
}

Values route_gradient(const Backward& node, Subject subject) {
  const Value gradient = node.grad(0);
  const Value x = node.input(0);
  const Value y = node.input(1);
  const Value mask = replaced_where(node, subject, x, y);
  Values routed{unbroadcast(zeroed_where(mask, gradient), x)};
  if (y) {
    routed.push_back(unbroadcast(kept_where(mask, gradient), y));
  }
  return routed;
}

template <std::size_t... Mode>
OpBuilder& with_modes(OpBuilder& op, std::index_sequence<Mode...> /*modes*/) {
  return op.property("mode", condition_modes.front().name).one_of({condition_modes[Mode].name...});
}

[[gnu::cold]] OpBuilder& with_condition(OpBuilder& op, bool has_set) {
  op.property("compare", 0.0).annotate("exact_integers", true);
  if (has_set) {
    op.property("set", 0.0);
  }
  return with_modes(op.property("eps", 1e-5), std::make_index_sequence<condition_modes.size()>{});
}

[[gnu::cold]] OpBuilder& define_replacement(Registry& registry, const char* name,
                                            const char* summary, Subject subject) {
  return with_condition(registry.op(name, summary), true)
      .family(Family::transform)
      .inputs({"x", subject == Subject::x ? "y" : "y?"})
      .decompose([subject](const Decomposition& node) { return replace_matches(node, subject); })
      .gradient([subject](const Backward& node) { return route_gradient(node, subject); });
}

}  // namespace

OPDOCK_REGISTER(conditions, registry) {
  define_replacement(registry, "car", "y where the condition holds for x, else x", Subject::x)
      .number(13);
  define_replacement(registry, "cas",
                     "y where the condition holds for y or, with no y, `set` where it holds for x; "
                     "else x",
                     Subject::y)
      .number(45);
  with_condition(registry.op("match_condition", "How many elements meet the condition, as int64"),
                 false)
      .family(Family::accumulation)
      .number(12)
      .property("dimensions", PropertyKind::integers)
      .decompose([](const Decomposition& node) {
        return reduce_along("sum", cast_to(matching(node, node.input(0)), DType::int64),
                            dimensions_of(node));
      });
  with_condition(registry.op("match_condition_transform", "1 where the condition holds, else 0"),
                 false)
      .family(Family::transform)
      .number(72)
      .decompose([](const Decomposition& node) {
        return cast_to(matching(node, node.input(0)), node.input(0).dtype());
      });
}

}  // namespace opdock::dialects
