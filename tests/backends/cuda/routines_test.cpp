// What the libraries are asked to compute. The mock runs no kernel, so a right result also shows
// that the whole graph, epilogue and all, became one call.
#include "fixture.hpp"

namespace opdock::test {
namespace {

using Routines = OnMockCuda;
using Cases = std::map<std::string, Body>;

Body product_of(const Shape& a, const Shape& b, bool transpose_a = false,
                bool transpose_b = false) {
  return [=](TestGraph& s) {
    const Value left = s.input(a);
    return product(left, s.input(b), {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
  };
}

Body convolution_of(const Shape& x, const Shape& w, const Properties& properties = {}) {
  return [=](TestGraph& s) { return s.add("convolution", {s.input(x), s.weight(w)}, properties); };
}

Value dense_relu(TestGraph& s, Value x) {
  return (product(x, s.weight({5, 6})) + s.weight({6})).apply("relu");
}

Value residual_convolution(TestGraph& s, Value x) {
  const Value y = s.add("convolution", {x, s.weight({8, 8, 3, 3}), s.weight({8})},
                        {{"pads", Shape{1, 1, 1, 1}}});
  return (y + x).apply("relu");
}

/// The heads are split and joined by permutes, which become strides.
Value masked_attention(TestGraph& s) {
  const auto heads = [&](std::int64_t length) {
    return permuted(s.input({2, length, 3, 16}), {0, 2, 1, 3});
  };
  const Values inputs{heads(5), heads(8), heads(8), s.input({2, 1, 1, 8})};
  return permuted(s.add("attention", inputs, {{"scale", 0.25}}), {0, 2, 1, 3});
}

void expect_agreement(const Runtime& runtime, const Cases& cases) {
  for (const auto& [name, body] : cases) {
    EXPECT_TRUE(matches(Loaded(runtime, body).run(), expected_of(body))) << name;
  }
}

TEST_F(Routines, ProductsMapOntoColumnMajorMatrices) {
  expect_agreement(
      cuda_runtime(),
      {{"plain", product_of({3, 5}, {5, 7})},
       {"left transposed", product_of({5, 3}, {5, 7}, true)},
       {"right transposed", product_of({3, 5}, {7, 5}, false, true)},
       {"both, batched", product_of({2, 4, 5, 3}, {2, 4, 7, 5}, true, true)},
       {"shared left", product_of({3, 5}, {4, 5, 7})},
       {"shared right", product_of({4, 5, 3}, {5, 7}, true)},
       {"outer", product_of({1, 3}, {7, 1}, true, true)},
       {"vector left", product_of({5}, {5, 7})},
       {"vector right", product_of({3, 5}, {5})},
       {"bias and relu", [](TestGraph& s) { return dense_relu(s, s.input({2, 3, 5})); }},
       {"bias and residual", [](TestGraph& s) {
          const Value x = s.input({4, 5});
          return product(x, s.weight({5, 5})) + s.weight({5}) + x;
        }}});
  EXPECT_EQ(count("cuLaunchKernel"), 0);
  EXPECT_EQ(count("tf32 product") + count("float16 product"), 0);
}

TEST_F(Routines, ConvolutionsGetEnginesWithoutTensorCores) {
  expect_agreement(
      cuda_runtime(),
      {{"uneven",
        convolution_of(
            {2, 3, 9, 8}, {4, 3, 3, 2},
            {{"strides", Shape{2, 1}}, {"dilations", Shape{1, 2}}, {"pads", Shape{0, 1, 2, 0}}})},
       {"line",
        convolution_of({2, 3, 11}, {4, 3, 3}, {{"strides", Shape{2}}, {"pads", Shape{1, 1}}})},
       {"volume", convolution_of({1, 2, 4, 5, 3}, {3, 2, 2, 3, 1})},
       {"groups", convolution_of({1, 8, 5, 5}, {6, 4, 3, 3}, {{"groups", 2}})},
       {"epilogue", [](TestGraph& s) { return residual_convolution(s, s.input({1, 8, 5, 6})); }}});
  EXPECT_EQ(count("cuLaunchKernel"), 0);
  EXPECT_EQ(count("cublasLtMatmul"), 0);
  EXPECT_EQ(count("tensor core plan"), 0);
}

TEST_F(Routines, Tf32UsesTensorCores) {
  expect_agreement(cuda_runtime({{"precision", "tf32"}}),
                   {{"product", product_of({3, 5}, {5, 7})}, {"attention", masked_attention}});
  EXPECT_EQ(count("tf32 product"), 1);
  EXPECT_EQ(count("cudnnBackendExecute"), 1);
  EXPECT_EQ(count("tensor core plan"), 1);
}

TEST_F(Routines, Float16ConvertsTheOperands) {
  const Runtime runtime = cuda_runtime({{"precision", "float16"}});
  Loaded(runtime, product_of({3, 5}, {5, 7})).run();
  EXPECT_EQ(count("float16 product"), 1);
  EXPECT_EQ(count("kernel ran"), 2);
  Loaded(runtime, convolution_of({1, 8, 6, 6}, {8, 8, 3, 3})).run();
  EXPECT_EQ(count("cudnnBackendExecute"), 1);
  EXPECT_EQ(count("kernel ran"), 2 + 3);
  Loaded(runtime, masked_attention).run();
  EXPECT_EQ(count("cudnnBackendExecute"), 2);
  EXPECT_EQ(count("kernel ran"), 2 + 3 + 4);
}

TEST_F(Routines, AReluThatLosesNansIsNotFused) {
  const Runtime runtime = cuda_runtime();
  const Cases cases{
      {"product", [](TestGraph& s) { return dense_relu(s, s.hostile_input({3, 5})); }},
      {"convolution",
       [](TestGraph& s) { return residual_convolution(s, s.hostile_input({1, 8, 5, 6})); }}};
  expect_agreement(runtime, cases);
  EXPECT_EQ(count("kernel ran"), 0);
  mock().settings.relu_keeps_nans = false;
  for (const auto& [name, body] : cases) {
    Loaded(runtime, body).run();
  }
  EXPECT_EQ(count("kernel ran"), 2);
}

}  // namespace
}  // namespace opdock::test
