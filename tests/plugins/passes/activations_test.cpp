#include <numbers>

#include "rewritten.hpp"

namespace opdock::test {
namespace {

constexpr double root_two = std::numbers::sqrt2;

Value erf_gate(Value x) { return (x / root_two).apply("erf") + 1; }

Value tanh_gate(Value x, Value cube, double weight = 0.044715) {
  return (0.7978846 * (x + (weight * cube))).apply("tanh") + 1;
}

Value jax_gate(Value x) { return (0.7978846 * (x + (x * (x * (0.044715 * x))))).apply("tanh") + 1; }

Value factored_gate(Value x, double linear = 1) {
  return (x * 0.7978846 * (linear + (0.044715 * x * x))).apply("tanh") + 1;
}

Value clipped(Value x, double low, double high) {
  return x.graph().add("clip", {x, x.like(low), x.like(high)});
}

Value rectified(Value x, double cutoff) {
  return x.graph().add("minimum", {x, x.like(6)}).apply("relu", {{"cutoff", cutoff}});
}

Value raised(Value x, double exponent) { return x.graph().add("power", {x, x.like(exponent)}); }

using Formula = std::function<Value(TestGraph&, Value)>;

TestCase activation(const Formula& formula, DType dtype = DType::float32) {
  return rewritten([=](TestGraph& s) { return formula(s, s.input({3, 20}, -5, 5)); }, dtype);
}

TEST(Activations, RecoversEachSpelling) {
  const std::vector<std::pair<const char*, Formula>> spellings{
      {"gelu", [](TestGraph&, Value x) { return x * erf_gate(x) * 0.5; }},
      {"gelu", [](TestGraph&, Value x) { return erf_gate(x) * x / 2; }},
      {"gelu", [](TestGraph&, Value x) { return 0.5 * x * erf_gate(x); }},
      {"gelu", [](TestGraph&, Value x) { return x * (0.5 * (1 + (x * 0.7071068).apply("erf"))); }},
      {"gelu", [](TestGraph& s, Value x) { return x * erf_gate(x) * s.number(0.5, {1, 1}); }},
      {"gelu", [](TestGraph&, Value x) { return 0.5 * x * (-x * 0.7071068).apply("erfc"); }},
      {"gelu", [](TestGraph&, Value x) { return x * (x / -root_two).apply("erfc") / 2; }},
      {"gelu_tanh", [](TestGraph&, Value x) { return 0.5 * x * tanh_gate(x, raised(x, 3)); }},
      {"gelu_tanh", [](TestGraph&, Value x) { return x * tanh_gate(x, x * x * x) * 0.5; }},
      {"gelu_tanh", [](TestGraph&, Value x) { return x * (0.5 * factored_gate(x)); }},
      {"gelu_tanh", [](TestGraph&, Value x) { return 0.5 * x * jax_gate(x); }},
      {"hardswish", [](TestGraph&, Value x) { return x * clipped(x + 3, 0, 6) / 6; }},
      {"hardswish", [](TestGraph&, Value x) { return x * (clipped(3 + x, 0, 6) * 0.16666667); }},
      {"hardswish", [](TestGraph&, Value x) { return x / 6 * rectified(x + 3, 0); }},
      {"silu", [](TestGraph&, Value x) { return x * x.apply("sigmoid"); }},
      {"silu", [](TestGraph&, Value x) { return x.apply("sigmoid") * x; }}};
  for (const auto& spelling : spellings) {
    SCOPED_TRACE(message("spelling ", &spelling - spellings.data()));
    const auto on = [&](const Body& input) {
      return rewritten([&, input](TestGraph& s) { return spelling.second(s, input(s)); });
    };
    EXPECT_TRUE(activation(spelling.second).becomes({spelling.first}));
    EXPECT_TRUE(activation(spelling.second, DType::float64).becomes({spelling.first}));
    EXPECT_TRUE(
        on([](TestGraph& s) { return s.hostile_input({3, 20}); }).becomes({spelling.first}));
    EXPECT_TRUE(on([](TestGraph& s) { return s.input({0, 20}); }).agrees());
  }
}

TEST(Activations, LeavesNearMisses) {
  const std::vector<Formula> misses{
      [](TestGraph&, Value x) { return x * erf_gate(x) * 0.501; },
      [](TestGraph&, Value x) { return x * ((x / 1.42).apply("erf") + 1) * 0.5; },
      [](TestGraph&, Value x) { return x * ((x * root_two).apply("erf") + 1) * 0.5; },
      [](TestGraph&, Value x) { return x * ((root_two / x).apply("erf") + 1) * 0.5; },
      [](TestGraph&, Value x) { return x * ((x / root_two).apply("erf") - 1) * 0.5; },
      [](TestGraph&, Value x) { return 0.5 * x * (x / root_two).apply("erfc"); },
      [](TestGraph&, Value x) { return 0.5 * x * (-x / root_two).apply("erf"); },
      [](TestGraph&, Value x) { return 2 / (x * erf_gate(x)); },
      [](TestGraph& s, Value x) { return s.input({3, 20}) * erf_gate(x) * 0.5; },
      [](TestGraph& s, Value x) { return x * erf_gate(x) * s.number(0.5, {1, 1, 1}); },
      [](TestGraph& s, Value x) { return x * erf_gate(x) * s.overridden({}); },
      [](TestGraph&, Value x) { return 0.5 * x * tanh_gate(x, raised(x, 3), 0.045); },
      [](TestGraph&, Value x) { return 0.5 * x * tanh_gate(x, raised(x, 3.000001)); },
      [](TestGraph&, Value x) { return 0.5 * x * tanh_gate(x, x * x); },
      [](TestGraph&, Value x) { return 0.5 * x * factored_gate(x, 2); },
      [](TestGraph&, Value x) { return x * clipped(x + 2, 0, 6) / 6; },
      [](TestGraph&, Value x) { return x * clipped(x + 3, 0, 5) / 6; },
      [](TestGraph&, Value x) { return x * clipped(x + 3, 1, 6) / 6; },
      [](TestGraph&, Value x) { return x * clipped(x + 3, 0, 6) / 5; },
      [](TestGraph&, Value x) { return x * rectified(x + 3, 1) / 6; },
      [](TestGraph&, Value x) { return x * (x * 1.702).apply("sigmoid"); },
      [](TestGraph&, Value x) { return x / x.apply("sigmoid"); },
      [](TestGraph& s, Value x) { return s.input({3, 20}) * x.apply("sigmoid"); }};
  for (const Formula& miss : misses) {
    EXPECT_TRUE(activation(miss).stays()) << "miss " << &miss - misses.data();
  }
}

TEST(Activations, KeepsAnIntermediateThatIsNeeded) {
  EXPECT_TRUE(activation([](TestGraph& s, Value x) {
                return x * s.fetch(x.apply("sigmoid"));
              }).becomes({"sigmoid", "silu"}));
  EXPECT_TRUE(activation([](TestGraph& s, Value x) {
                return x * s.share(erf_gate(x)) * 0.5;
              }).becomes({"abs", "add", "div", "erf", "gelu"}));
}

}  // namespace
}  // namespace opdock::test
