// Sizes differ between axes, so that a mix-up shows. Each property is tried at its default and away
// from it, and each op in a dtype other than float32. The larger cases reach a kernel's main loop.
#include "backend_cases.hpp"

#include <algorithm>

namespace opdock::cli::checker {
namespace {

using PrimitiveCases = std::vector<PrimitiveCase>;

constexpr Ranges positive_floats{.floats = 2};

PrimitiveCase with_nan(PrimitiveCase primitive) {
  primitive.has_nan = true;
  return primitive;
}

/// The strides, dilations and padding modes of a 3×2 window. On an 8×7 image SAME padding is
/// uneven.
std::vector<Properties> window_settings() {
  std::vector<Properties> settings{{},
                                   {{"strides", Shape{2, 1}}},
                                   {{"dilations", Shape{1, 2}}},
                                   {{"pads", Shape{1, 1, 1, 1}}},
                                   {{"pads", Shape{2, 0, 1, 1}}, {"strides", Shape{2, 3}}},
                                   {{"padding", "valid"}}};
  for (const char* padding : {"same_upper", "same_lower"}) {
    settings.push_back({{"padding", padding}});
    settings.push_back({{"padding", padding}, {"strides", Shape{2, 2}}});
    settings.push_back({{"padding", padding}, {"dilations", Shape{2, 1}}});
  }
  return settings;
}

PrimitiveCases convolution_cases() {
  const Shape x{2, 4, 8, 7};
  const NamedProperty pads{"pads", Shape{1, 1, 1, 1}};
  PrimitiveCases cases;
  for (const Properties& settings : window_settings()) {
    cases.push_back({"convolution", {x, {6, 4, 3, 2}, {6}}, settings});
  }
  cases.insert(cases.end(),
               {{"convolution", {x, {6, 4, 3, 2}}},
                {"convolution", {x, {6, 4, 1, 1}, {6}}},
                {"convolution", {x, {6, 4, 1, 1}}, {{"strides", Shape{2, 2}}}},
                {"convolution", {x, {6, 2, 3, 3}, {6}}, {{"groups", 2}}},
                {"convolution", {x, {4, 1, 3, 3}, {4}}, {{"groups", 4}, pads}},
                {"convolution", {x, {8, 1, 3, 3}}, {{"groups", 4}}},
                {"convolution", {{1, 35, 9, 10}, {19, 35, 3, 3}, {19}}, {pads}},
                {"convolution", {{1, 67, 3, 5}, {67, 67, 1, 1}}},
                {"convolution", {{1, 35, 5, 6}, {35, 1, 3, 3}}, {{"groups", 35}, pads}},
                with_nan({"convolution", {x, {6, 4, 3, 2}, {6}}}),
                {"convolution", {{2, 4, 9}, {6, 4, 3}, {6}}},
                {"convolution", {{1, 2, 4, 5, 6}, {3, 2, 2, 3, 2}}},
                {"convolution", {x, {6, 4, 3, 2}}, {}, DType::float64}});
  return cases;
}

PrimitiveCases transposed_convolution_cases() {
  constexpr const char* op = "transposed_convolution";
  const Shape x{2, 4, 5, 3};
  const Shape w{4, 6, 3, 2};
  const NamedProperty strides{"strides", Shape{2, 2}};
  PrimitiveCases cases;
  for (const Properties& settings : window_settings()) {
    cases.push_back({op, {x, w, {6}}, settings});
  }
  cases.insert(cases.end(), {{op, {x, w}, {strides, {"output_padding", Shape{1, 0}}}},
                             {op, {x, w}, {strides, {"output_shape", Shape{10, 6}}}},
                             {op, {x, w, {12}}, {strides, {"groups", 2}}},
                             {op, {{1, 35, 3, 2}, {35, 19, 2, 2}}, {strides}},
                             {op, {{2, 4, 5}, {4, 6, 3}}},
                             {op, {x, w}, {}, DType::float64}});
  return cases;
}

PrimitiveCases pool_cases() {
  const Shape x{2, 4, 8, 7};
  const NamedProperty window{"window", Shape{3, 2}};
  const NamedProperty average{"kind", "average"};
  const NamedProperty strides{"strides", Shape{2, 2}};
  PrimitiveCases cases;
  for (Properties settings : window_settings()) {
    settings.push_back(window);
    cases.push_back({"pool", {x}, settings});
    settings.push_back(average);
    cases.push_back({"pool", {x}, settings});
  }
  cases.insert(
      cases.end(),
      {{"pool", {x}, {window, strides, {"ceil_mode", true}}},
       {"pool", {x}, {window, strides, average, {"ceil_mode", true}}},
       {"pool", {x}, {window, average, {"pads", Shape{1, 1, 1, 1}}, {"count_padding", true}}},
       {"pool", {x}, {window, strides, average, {"ceil_mode", true}, {"count_padding", true}}},
       {"pool", {{1, 35, 5, 6}}, {window}},
       with_nan({"pool", {x}, {window}}),
       {"pool", {{2, 4, 9}}, {{"window", Shape{3}}}},
       {"pool", {x}, {window}, DType::float64}});
  return cases;
}

PrimitiveCases matmul_cases() {
  const NamedProperty transpose_a{"transpose_a", true};
  const NamedProperty transpose_b{"transpose_b", true};
  return {{"matmul", {{5, 7}, {7, 3}}},
          {"matmul", {{7, 5}, {7, 3}}, {transpose_a}},
          {"matmul", {{5, 7}, {3, 7}}, {transpose_b}},
          {"matmul", {{4, 4}, {4, 4}}, {transpose_a, transpose_b}},
          {"matmul", {{2, 5, 7}, {7, 3}}},
          {"matmul", {{2, 5, 7}, {2, 3, 7}}, {transpose_b}},
          {"matmul", {{2, 1, 5, 7}, {4, 7, 3}}},
          {"matmul", {{5, 7}, {2, 7, 3}}},
          {"matmul", {{7}, {7, 3}}},
          {"matmul", {{5, 7}, {7}}},
          {"matmul", {{1, 37}, {37, 70}}},
          {"matmul", {{19, 37}, {37, 70}}},
          {"matmul", {{2, 301}, {301, 3}}},
          with_nan({"matmul", {{5, 7}, {7, 3}}}),
          {"matmul", {{5, 7}, {7, 3}}, {}, DType::float64},
          {"matmul", {{5, 7}, {7, 3}}, {}, DType::int32}};
}

PrimitiveCases attention_cases() {
  const Shape q{2, 3, 5, 8};
  const Shape k{2, 3, 7, 8};
  const Shape v{2, 3, 7, 4};
  const NamedProperty scale{"scale", 0.35};
  return {{"attention", {q, k, v, {2, 3, 5, 7}}, {scale}},
          {"attention", {q, k, v}},
          {"attention", {q, k, v, {5, 7}}, {scale}},
          {"attention", {q, k, v, {2, 1, 1, 7}}, {scale}},
          {"attention", {q, {2, 1, 7, 8}, {2, 1, 7, 4}}, {scale}},
          {"attention", {{1, 16}, {37, 16}, {37, 16}}, {scale}},
          {"attention", {q, k, v}, {}, DType::float64}};
}

PrimitiveCases softmax_cases() {
  const Shape x{2, 5, 7};
  return {{"softmax", {x}},
          {"softmax", {x}, {{"axis", 1}}},
          {"softmax", {x}, {{"axis", -3}}},
          {"softmax", {{3, 37}}},
          {"softmax", {x}, {}, DType::float64}};
}

PrimitiveCases normalization_cases() {
  const Shape x{2, 4, 5, 7};
  const NamedProperty epsilon{"epsilon", 0.5};
  return {{"layer_norm", {x, {7}, {7}}},
          {"layer_norm", {x}},
          {"layer_norm", {x, {7}}, {epsilon}},
          {"layer_norm", {x, {5, 7}, {5, 7}}, {{"axis", 2}}},
          {"layer_norm", {{3, 37}, {37}, {37}}},
          {"layer_norm", {x, {7}, {7}}, {}, DType::float64},
          {"rms_norm", {x, {7}}},
          {"rms_norm", {x, {5, 7}}, {{"axis", -2}, epsilon}},
          {"batch_norm", {x, {4}, {4}, {4}, {4}}, {}, DType::float32, positive_floats},
          {"batch_norm", {{3, 4}, {4}, {4}, {4}, {4}}, {epsilon}, DType::float32, positive_floats},
          {"instance_norm", {x, {4}, {4}}, {epsilon}},
          {"group_norm", {x, {4}, {4}}, {{"groups", 2}}}};
}

PrimitiveCases reduction_cases() {
  const Shape x{2, 4, 5, 3};
  PrimitiveCases cases{{"reduce", {x}, {{"axes", Shape{3}}}},
                       {"reduce", {x}},
                       {"reduce", {x}, {{"axes", Shape{}}}},
                       {"reduce", {{3, 37}}, {{"axes", Shape{1}}}},
                       with_nan({"reduce", {x}, {{"kind", "max"}, {"axes", Shape{3}}}}),
                       {"reduce", {x}, {{"axes", Shape{3}}}, DType::int32}};
  for (const char* kind : {"sum", "mean", "max", "min", "prod"}) {
    cases.push_back({"reduce", {x}, {{"kind", kind}, {"axes", Shape{-1}}}});
    cases.push_back({"reduce", {x}, {{"kind", kind}, {"axes", Shape{0, 2}}}});
    cases.push_back({"reduce", {x}, {{"kind", kind}, {"axes", Shape{2, 3}}, {"keep_dims", true}}});
  }
  return cases;
}

PrimitiveCases elementwise_cases() {
  const Shape x{2, 5, 7};
  PrimitiveCases cases{{"relu", {x}},
                       {"relu", {x}, {{"cutoff", 0.5}}},
                       {"clip", {x, {}, {}}},
                       with_nan({"relu", {x}}),
                       with_nan({"maximum", {x, x}})};
  for (const char* op : {"sigmoid", "tanh", "gelu", "exp", "abs"}) {
    cases.push_back({op, {x}});
  }
  for (const char* op : {"add", "sub", "mul", "div", "maximum"}) {
    cases.insert(cases.end(), {{op, {x, x}},
                               {op, {x, {7}}},
                               {op, {{}, x}},
                               {op, {{2, 1, 7}, {5, 1}}},
                               {op, {x, x}, {}, DType::int32, {.integers = 1}}});
  }
  return cases;
}

Value relu_of(Value x) { return x.apply("relu"); }

}  // namespace

std::vector<PrimitiveGroup> primitive_groups(const std::vector<std::string>& ops) {
  std::vector<PrimitiveGroup> groups{{"convolution", convolution_cases()},
                                     {"transposed_convolution", transposed_convolution_cases()},
                                     {"pool", pool_cases()},
                                     {"matmul", matmul_cases()},
                                     {"attention", attention_cases()},
                                     {"softmax", softmax_cases()},
                                     {"normalization", normalization_cases()},
                                     {"reduction", reduction_cases()},
                                     {"elementwise", elementwise_cases()}};
  for (PrimitiveGroup& group : groups) {
    std::erase_if(group.cases, [&](const PrimitiveCase& each) {
      return !ops.empty() && std::ranges::find(ops, each.op) == ops.end();
    });
  }
  std::erase_if(groups, [](const PrimitiveGroup& group) { return group.cases.empty(); });
  return groups;
}

std::vector<Epilogue> epilogues() {
  using enum Epilogue::Operand;
  return {{"y", [](Value y, Value) { return Values{y}; }},
          {"relu(y)", [](Value y, Value) { return Values{relu_of(y)}; }},
          {"relu(y) with cutoff=0.5",
           [](Value y, Value) { return Values{y.apply("relu", {{"cutoff", 0.5}})}; }},
          {"relu(y) and y itself", [](Value y, Value) { return Values{relu_of(y), y}; }},
          {"relu(y) - y", [](Value y, Value) { return Values{relu_of(y) - y}; }},
          {"clip(y, -0.5, 1.5)",
           [](Value y, Value) {
             return Values{y.graph().add("clip", {y, y.like(-0.5), y.like(1.5)})};
           }},
          {"clip(y, -, 0.5)",
           [](Value y, Value) { return Values{y.graph().add("clip", {y, Value(), y.like(0.5)})}; }},
          {"relu(y + bias)", [](Value y, Value bias) { return Values{relu_of(y + bias)}; },
           channel_bias},
          {"y + bias", [](Value y, Value bias) { return Values{y + bias}; }, last_axis_bias},
          {"relu(residual + y)", [](Value y, Value other) { return Values{relu_of(other + y)}; },
           residual},
          {"relu(y) + residual", [](Value y, Value other) { return Values{relu_of(y) + other}; },
           residual}};
}

}  // namespace opdock::cli::checker
