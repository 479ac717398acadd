// The SIMD functions, over the whole range of their type.
#include <cmath>

#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T size : {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, T{1}, T{3}, T{8388607.5},
                       Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Every binade, and densely where the functions bend, overflow or change their formula.
template <class T>
Tensor whole_range() {
  std::vector<T> values = special_values<T>();
  for (int step = -3000; step <= 3000; ++step) {
    values.push_back(static_cast<T>(step * 0.0021));
  }
  for (int step = -2000; step <= 2000; ++step) {
    values.push_back(static_cast<T>(step * (sizeof(T) == sizeof(float) ? 0.0553 : 0.38)));
  }
  for (const T sign : {T{1}, T{-1}}) {
    for (T size = 4 * std::numeric_limits<T>::denorm_min(); std::isfinite(size); size *= T{1.37}) {
      values.push_back(sign * size);
    }
  }
  return Tensor::of(values);
}

struct Accuracy {
  const char* op;
  double relative;
  double absolute;
};

/// Much stricter than `matches`, whose absolute tolerance would hide every small result.
testing::AssertionResult is_accurate(const Runtime& runtime, const Tensor& x, Accuracy accuracy) {
  const auto apply = [&](const Runtime& on, const Tensor& input) {
    const TestCase test_case(on, [&](TestGraph& s) { return s.feed(input).apply(accuracy.op); });
    return test_case.run().outputs.begin()->second.cast(x.dtype()).to_vector<double>();
  };
  const std::vector<double> actual = apply(runtime, x);
  const std::vector<double> exact = apply(plain_runtime(), x.cast(DType::float64));
  for (std::size_t index = 0; index < exact.size(); ++index) {
    const double got = actual[index];
    const double wanted = exact[index];
    const double allowed = accuracy.absolute + (accuracy.relative * std::abs(wanted));
    const bool near = std::isfinite(wanted) && std::abs(got - wanted) <= allowed;
    if (!near && got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return testing::AssertionFailure() << accuracy.op << "(" << x.to_vector<double>()[index]
                                         << ") is " << got << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

TEST_P(Cpu, ComputesSingleFunctionsAccurately) {
  const Tensor x = whole_range<float>();
  const std::vector<Accuracy> functions{{"abs", 0, 0},
                                        {"neg", 0, 0},
                                        {"floor", 0, 0},
                                        {"ceil", 0, 0},
                                        {"relu", 0, 0},
                                        {"sqrt", 0, 0},
                                        {"reciprocal", 0, 0},
                                        {"leakyrelu", 2e-7, 2e-45},
                                        {"exp", 1e-6, 3e-45},
                                        {"log", 1e-6, 0},
                                        {"sin", 1e-6, 2e-7},
                                        {"cos", 1e-6, 2e-7},
                                        {"tanh", 1e-6, 0},
                                        {"sigmoid", 1e-6, 2e-38},
                                        {"silu", 1e-6, 2e-36},
                                        {"hardswish", 1e-6, 3e-7},
                                        {"erf", 2e-6, 2e-45},
                                        {"gelu", 1e-6, 5e-7},
                                        {"gelu_tanh", 1e-6, 2e-7}};
  for (const Accuracy& function : functions) {
    EXPECT_TRUE(is_accurate(runtime_, x, function));
  }
}

TEST_P(Cpu, ComputesDoubleFunctionsAccurately) {
  const Tensor x = whole_range<double>();
  for (const char* op : {"abs", "neg", "floor", "ceil", "relu", "sqrt", "reciprocal", "leakyrelu",
                         "exp", "log", "sin", "cos", "tanh", "sigmoid", "erf", "gelu"}) {
    EXPECT_TRUE(is_accurate(runtime_, x, {op, 2e-15, 1e-320}));
  }
}

TEST_P(Cpu, AppliesFunctionsToRaggedEnds) {
  for (std::int64_t length = 17; length <= 33; ++length) {
    EXPECT_TRUE(test_case([&](TestGraph& s) {
                  const Value x = s.input({length}).apply("leakyrelu", {{"alpha", -2.0}});
                  return x.apply("sqrt").apply("relu", {{"cutoff", 0.5}}) - x;
                }).becomes({"cpu:elementwise"}));
  }
}

TEST_P(Cpu, CombinesEveryPairOfSpecialValues) {
  const std::vector<float> values = special_values<float>();
  for (const DType dtype : {DType::float32, DType::float64}) {
    const Tensor row = Tensor::of(values).cast(dtype);
    const Tensor column = floats({std::ssize(values), 1}, values).cast(dtype);
    for (const char* op : {"add", "sub", "mul", "div", "maximum", "minimum"}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return s.add(op, {s.feed(row), s.feed(column)});
                  }).becomes({message("cpu:", op)}));
    }
  }
}

}  // namespace
}  // namespace opdock::test
