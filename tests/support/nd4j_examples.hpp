// The tensors of ND4J's worked examples, and a fixture that runs on each backend.
#pragma once

#include <cstdint>
#include <vector>

#include "mock_plugins/mocks.hpp"
#include "support/single_op.hpp"

namespace opdock::test {

using Reals = std::vector<double>;

inline Tensor reals(const Reals& values) { return Tensor::of(values); }
inline Tensor example_x() { return reals({-2, 0.5, 3}); }
inline Tensor example_y() { return reals({1, 2, -1}); }
inline Tensor square(const Reals& values) { return Tensor::of<double>({2, 2}, values); }

/// The examples are given to six significant digits.
inline testing::AssertionResult agrees(const Tensor& actual, const Tensor& expected) {
  if (auto result = matches(actual, expected); !result || expected.dtype() != DType::float64) {
    return result;
  }
  const Reals got = actual.to_vector<double>();
  const Reals wanted = expected.to_vector<double>();
  for (std::size_t index = 0; index < got.size(); ++index) {
    if (std::abs(got[index] - wanted[index]) > 5e-6 * std::abs(wanted[index])) {
      return testing::AssertionFailure() << message(got[index], " is not ", wanted[index]);
    }
  }
  return testing::AssertionSuccess();
}

inline const std::vector<DType> float_dtypes{DType::float64, DType::float32, DType::float16};
inline const std::vector<DType> integer_dtypes{DType::int8,   DType::int16, DType::int32,
                                               DType::int64,  DType::uint8, DType::uint16,
                                               DType::uint32, DType::uint64};

class Nd4j : public testing::TestWithParam<bool> {
 protected:
  /// Checks that the names are one op with this number, and returns them.
  std::vector<const char*> named(const std::vector<const char*>& names, std::int64_t number) const {
    for (const char* name : names) {
      EXPECT_EQ(factory.op(name).name(), names.front());
      EXPECT_EQ(factory.op_number_if_exists(name), number) << name;
    }
    return names;
  }

  const Factory factory = (GetParam() ? tuned_runtime() : plain_runtime()).factory();
};

}  // namespace opdock::test
