// The SIMD functions, over the whole range of their type.
#include <cmath>
#include <cstring>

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
                                        {"sin", 4e-7, 0},
                                        {"cos", 4e-7, 0},
                                        {"tanh", 1e-6, 0},
                                        {"sigmoid", 1e-6, 2e-38},
                                        {"silu", 1e-6, 2e-36},
                                        {"hardswish", 1e-6, 3e-7},
                                        {"erf", 2e-6, 2e-45},
                                        {"round", 0, 0},
                                        {"round_even", 0, 0},
                                        {"sign", 0, 0},
                                        {"expm1", 5e-7, 0},
                                        {"log1p", 3e-7, 0},
                                        {"tan", 5e-7, 0},
                                        {"asin", 4e-7, 0},
                                        {"acos", 4e-7, 0},
                                        {"atan", 4e-7, 0},
                                        {"sinh", 4e-7, 0},
                                        {"cosh", 4e-7, 0},
                                        {"asinh", 4e-7, 0},
                                        {"acosh", 4e-7, 0},
                                        {"atanh", 4e-7, 0},
                                        {"elu", 4e-7, 0},
                                        {"selu", 5e-7, 3e-45},
                                        {"celu", 4e-7, 0},
                                        {"softsign", 2e-7, 0},
                                        {"softplus", 6e-7, 3e-45},
                                        {"mish", 1e-6, 2e-43},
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
    for (const char* op : {"add", "sub", "mul", "div", "maximum", "minimum", "prelu", "equal",
                           "not_equal", "less", "less_equal", "greater", "greater_equal"}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return s.add(op, {s.feed(row), s.feed(column)});
                  }).becomes({message("cpu:", op)}));
    }
  }
}

/// Small numbers, the ends of the range, and for floats the special values.
Tensor samples_of(DType dtype, bool is_column = false) {
  std::vector<std::int64_t> whole{1, -1, 2, -3, 7, 31, -33, 64, 2049, 16777217, -987654321987};
  for (const int bits : {7, 8, 15, 31, 63}) {
    whole.insert(whole.end(), {INT64_MAX >> (63 - bits), INT64_MIN >> (63 - bits)});
  }
  std::erase_if(whole, [&](std::int64_t value) {
    return is_column && Tensor::of(value).cast(dtype).scalar<double>() == 0;
  });
  std::vector<double> reals = special_values<double>();
  reals.insert(reals.end(), whole.begin(), whole.end());
  reals.insert(reals.end(), {300.7, -1.5, 2.5, 65519.9, 1.00048828125001, 1e-7});
  const auto repeated = [&]<class T>(const std::vector<T>& values) {
    std::vector<T> all = values;
    while (all.size() <= 64) {
      all.insert(all.end(), values.begin(), values.end());
    }
    return Tensor::of(is_column ? Shape{std::ssize(all), 1} : Shape{std::ssize(all)}, all)
        .cast(dtype);
  };
  return is_float(dtype) ? repeated(reals) : repeated(whole);
}

TEST_P(Cpu, CombinesIntegersAsThePortableKernelsDo) {
  for (const DType dtype : {DType::int8, DType::uint8, DType::int32, DType::int64, DType::uint32}) {
    for (const char* op : {"add", "sub", "mul", "div", "mod", "fmod", "minimum", "less", "equal",
                           "bitwise_and", "bitwise_xor", "shift_left", "shift_right"}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return s.add(op, {s.feed(samples_of(dtype)), s.feed(samples_of(dtype, true))});
                  }).agrees())
          << message(op, " ", dtype);
    }
  }
}

TEST_P(Cpu, RefusesToDivideIntegersByZero) {
  for (const std::string op : {"div", "mod", "fmod"}) {
    for (const std::int64_t place : {0, 99}) {
      std::vector<std::int32_t> divisors(100, 3);
      divisors[place] = 0;
      const TestCase failing = test_case(
          [&](TestGraph& s) {
            return s.add(op, {s.input({100}, 1, 9), s.feed(Tensor::of(divisors))});
          },
          DType::int32);
      EXPECT_NE(error_of([&] { failing.run(); }).find(" by zero"), std::string::npos) << op;
    }
  }
}

TEST_P(Cpu, CastsToTheBitsThatThePortableKernelGives) {
  const std::array dtypes{DType::boolean, DType::int8,    DType::uint8,    DType::int16,
                          DType::uint16,  DType::int32,   DType::int64,    DType::uint64,
                          DType::float16, DType::float32, DType::bfloat16, DType::float64};
  for (const DType from : dtypes) {
    const Body casts = [&](TestGraph& s) {
      const Value x = s.feed(samples_of(from));
      for (const DType to : dtypes) {
        s.fetch(x.apply("cast", {{"to", to}}));
      }
      return x;
    };
    const Tensors actual = test_case(casts).run().outputs;
    for (const auto& [name, expected] : TestCase(plain_runtime(), casts).run().outputs) {
      EXPECT_EQ(std::memcmp(actual.at(name).bytes(), expected.bytes(), expected.byte_size()), 0)
          << message(from, " to ", expected.dtype());
    }
  }
}

TEST_P(Cpu, RaisesToConstantAndVaryingPowers) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const double exponent : {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, -1.0, -2.0, 0.5, -0.5, 1.7}) {
      for (const DType given : {DType::float32, DType::float64, DType::int64}) {
        EXPECT_TRUE(test_case([&](TestGraph& s) {
                      return s.add("power", {s.feed(samples_of(dtype)),
                                             s.constant(Tensor::of(exponent).cast(given))});
                    }).agrees())
            << message(dtype, " to the ", given, " ", exponent);
      }
    }
    for (const char* op : {"power", "mod", "fmod"}) {
      EXPECT_TRUE(test_case([&](TestGraph& s) {
                    return s.add(op, {s.feed(samples_of(dtype)), s.feed(samples_of(dtype, true))});
                  }).agrees())
          << message(op, " ", dtype);
    }
  }
}

}  // namespace
}  // namespace opdock::test
