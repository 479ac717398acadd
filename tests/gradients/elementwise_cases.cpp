// Ops that work on each element alone.
#include "case_builders.hpp"

namespace opdock::test {
namespace {

void add_unary_rows(GradientCases& rows, std::initializer_list<const char*> ops, float low,
                    float high) {
  for (const char* op : ops) {
    rows.push_back({op, {varying({2, 6}, low, high)}});
  }
}

const GradientTable function_table("functions", [] {
  GradientCases rows{
      {"relu", {varying({9})}, {{"cutoff", 0.3}}},
      {"elu", {varying({9})}, {{"alpha", 1.7}}},
      {"celu", {varying({9})}, {{"alpha", 1.7}}},
      {"swish", {varying({9})}, {{"alpha", 1.7}}},
      {"pow", {varying({5}, 0.5, 2)}, {{"p", 2.5}}},
      {"pow", {varying({5})}, {{"p", 2.0}}},
      {"shrink", {varying({9})}, {{"bias", 0.25}}},
      {"stabilize", {varying({9}, -4, 4)}, {{"k", -2.0}}},
      {"bessel_i1e", {varying_list({-30, 40})}},
      in_single_precision({"cast", {varying({5})}, {{"to", DType::float32}}}),
  };
  add_unary_rows(rows,
                 {"identity",
                  "abs",
                  "neg",
                  "sign",
                  "ceil",
                  "floor",
                  "round",
                  "round_even",
                  "exp",
                  "sin",
                  "cos",
                  "tanh",
                  "erf",
                  "atan",
                  "relu",
                  "leakyrelu",
                  "sigmoid",
                  "softplus",
                  "softsign",
                  "gelu",
                  "gelu_tanh",
                  "silu",
                  "hardswish",
                  "hardsigmoid",
                  "hardtanh",
                  "selu",
                  "mish",
                  "sinh",
                  "cosh",
                  "asinh",
                  "expm1",
                  "erfc",
                  "bessel_i0e",
                  "bessel_i1e",
                  "check_finite",
                  "rationaltanh",
                  "cube",
                  "timesoneminus",
                  "_tanhderivative",
                  "_sigmoidderivative",
                  "_softmaxderivative"},
                 -4, 4);
  add_unary_rows(rows, {"acos", "asin", "atanh", "tan", "erfinv", "log1p"}, -0.9F, 0.9F);
  add_unary_rows(rows, {"reciprocal", "sqrt", "log", "lgamma", "digamma", "acosh"}, 1.2F, 4);
  add_unary_rows(rows, {"ndtri"}, 0.1F, 0.9F);
  return rows;
});

const GradientTable arithmetic_table("arithmetic", [] {
  const Operand mask = fed(Tensor::of<bool>({3}, {true, false, true}));
  const Operand parameters = fixed_noise({3}, 1.5, 3);
  const Operand fractions = varying({2, 1}, 0.2F, 0.8F);
  GradientCases rows{
      {"power", {varying({2, 1}, 0.5, 2), varying({3}, -2, 2)}},
      {"power", {varying({2}, 0.5, 2), varying_list({0, 1})}},
      {"power", {varying({4}, -2, -0.5), fixed_list({-1, 0, 2, 3})}},
      {"where", {mask, varying({2, 1}), varying({})}},
      {"clip", {varying({4, 3}), varying({}, -0.5, 0), varying({3}, 0, 0.5)}},
      {"clip", {varying({6}), varying({}, 0.3F, 0.4F), varying({}, -0.4F, -0.3F)}},
      {"clip", {varying({6}), {}, varying({}, 0, 0.1F)}},
      {"clip", {varying({6}), varying({2, 1})}},
      {"onnx.PRelu", {varying({2, 3, 2}), varying({3})}, {{"per_channel", true}}},
      {"polygamma", {fixed(Tensor::of<double>({3}, {0, 1, 2})), varying({2, 1}, 1, 3)}},
      {"zeta", {parameters, varying({2, 1}, 1, 3)}},
      {"igamma", {parameters, fractions}},
      {"igammac", {parameters, fractions}},
      {"betainc", {parameters, parameters, fractions}},
      {"igamma", {varying({3}, 1, 2), fractions}},
      {"igammac", {varying({3}, 0.1F, 9), fractions}},
      refused({"zeta", {varying({3}, 2, 3), fractions}}, "no gradient with respect to input 0"),
      {"cross", {varying({2, 3}), varying({2, 3})}},
      {"linspace", {varying({}), varying({})}, {{"count", 4}}},
      {"cas", {varying({6})}, {{"mode", "LESS_THAN"}, {"set", 2.0}}},
      {"broadcastmul", {varying({2, 3, 2}), varying({3})}, {{"dimensions", Shape{1}}}},
      {"broadcastrdiv", {varying({2, 3}, 1, 2), varying({2})}, {{"dimensions", Shape{0}}}},
  };
  for (const char* op : {"add", "sub", "mul", "maximum", "minimum", "prelu", "atan2", "next_after",
                         "add_n", "mean_n", "maximum_n", "minimum_n", "rsub", "set"}) {
    rows.push_back({op, {varying({3, 1, 2}), varying({4, 1})}});
  }
  for (const char* op : {"div", "mod", "fmod", "ieee_remainder", "floor_div", "truncate_div"}) {
    rows.push_back({op, {varying({3, 1}, -6, 6), varying_list({-1.3, 0.7})}});
  }
  for (const char* op : {"add_scalar", "mul_scalar", "rdiv_scalar", "max_scalar", "fmod_scalar"}) {
    rows.push_back({op, {varying({5}, 0.5, 2), varying({}, 1, 1.5)}});
  }
  for (const char* op : {"car", "cas"}) {
    rows.push_back({op, {varying({4, 1}), varying({3})}, {{"mode", "GREATER_THAN"}}});
  }
  for (const char* op : {"tanhderivative", "sigmoidderivative", "softmaxderivative"}) {
    rows.push_back({op, {varying({2, 3}), varying({2, 3})}});
  }
  return rows;
});

/// The values are PyTorch's, or TensorFlow's for the ops that only it has.
const GradientTable kink_table("kinks", [] {
  const Operand zero = varying_list({0});
  const Operand extremes = varying_list({-1e4, 1e4});
  const auto halves = [](const std::vector<double>& values) {
    return Operand{Operand::Kind::varying, Tensor::of(values).cast(DType::float16)};
  };
  const auto singles = [](const std::vector<float>& values) {
    return Operand{Operand::Kind::varying, Tensor::of(values)};
  };
  return GradientCases{
      giving({"relu", {zero}}, {{0}}),
      giving({"abs", {zero}}, {{0}}),
      giving({"leakyrelu", {zero}, {{"alpha", 0.25}}}, {{0.25}}),
      giving({"elu", {zero}, {{"alpha", 2.0}}}, {{2}}),
      giving({"prelu", {zero, varying_list({0.25})}}, {{0.25}, {0}}),
      giving({"clip", {varying_list({-1, 0, 6, 7}), fixed_number(0), fixed_number(6)}},
             {{0, 1, 1, 0}}),
      giving({"hardtanh", {varying_list({-1, 0, 1})}}, {{0, 1, 0}}),
      giving({"hardswish", {varying_list({-3, 3})}}, {{0, 1}}),
      giving({"hardsigmoid", {varying_list({-2, 0, 2})}, {{"alpha", 0.25}}}, {{0, 0.25, 0}}),
      giving({"maximum", {varying_list({1, 2}), varying_list({1, 1})}}, {{0.5, 1}, {0.5, 0}}),
      giving({"minimum", {varying_list({1, 2}), varying_list({1, 1})}}, {{0.5, 0}, {0.5, 1}}),
      giving({"power", {varying_list({0, 0, 0}), varying_list({0, 1, 2})}}, {{0, 1, 0}, {0, 0, 0}}),
      giving({"pow", {zero}, {{"p", 0.0}}}, {{0}}),
      giving({"atan2", {zero, zero}}, {{0}, {0}}),
      giving({"where", {fixed(Tensor::of(true)), zero, varying_list({endless})}}, {{1}, {0}}),
      giving({"softplus", {extremes}}, {{0, 1}}),
      giving({"mish", {extremes}}, {{0, 1}}),
      giving({"silu", {extremes}}, {{0, 1}}),
      giving({"gelu", {extremes}}, {{0, 1}}),
      giving({"selu", {extremes}, {{"gamma", 2.0}}}, {{0, 2}}),
      giving({"gelu_tanh", {halves({-1e4, 0, 1e4})}}, {{0, 0.5, 1}}),
      giving({"rationaltanh", {varying_list({0, 1e30})}}, {{1.7159 * 2 / 3, 0}}),
      giving({"bessel_i1e", {zero}}, {{0.5}}),
      giving({"igamma", {fixed_number(1), zero}}, {{1}}),
      giving({"car",
              {varying_list({-2, 0.5, 3}), varying_list({1, 2, -1})},
              {{"mode", "GREATER_THAN"}}},
             {{1, 0, 0}, {0, 1, 1}}),
      // The range moves to [0, 63.75].
      giving({"fake_quantize",
              {singles({-0.05F, 0, 30, 63.75F, 63.8F, 70}), singles({-0.1F}), singles({63.65F})}},
             {{0, 1, 1, 1, 0, 0}, {1}, {2}}),
      giving({"fake_quantize", {singles({-1, 1}), singles({0}), singles({0})}}, {{1, 1}, {0}, {0}}),
      giving(from_tensorflow("ClipByValue",
                             {"clip", {varying_list({0, 1, 2}), fixed_number(0), fixed_number(1)}}),
             {{1, 1, 0}}),
      giving(from_tensorflow("DivNoNan", {"div", {varying_list({3, 3}), varying_list({0, 2})}}),
             {{0, 0.5}, {0, -0.75}}),
      giving(
          from_tensorflow("MulNoNan", {"mul", {varying_list({3, endless}), varying_list({0, 0})}}),
          {{0, 0}, {3, 0}}),
      giving(from_tensorflow("Xdivy", {"div", {zero, zero}}), {{0}, {0}}),
      giving(from_tensorflow("Xlogy", {"log", {zero, zero}}), {{0}, {0}}),
      giving(from_tensorflow("Xlog1py", {"log1p", {zero, varying_list({-1})}}), {{0}, {0}}),
  };
});

}  // namespace
}  // namespace opdock::test
