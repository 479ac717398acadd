// The copies behind permute, slice, broadcast, concat and split, for each size of element and each
// length of run that has a loop of its own.
#include <cstring>
#include <numeric>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

constexpr std::array element_dtypes{DType::uint8, DType::int16, DType::int32, DType::int64};

Tensor distinct_neighbours(const Shape& shape, DType dtype) {
  return noise(shape, 1, 0, 255).cast(dtype);
}

/// The elements of x at first + index . steps.
Tensor picked(const Tensor& x, const Shape& shape, const Shape& steps, std::int64_t first = 0) {
  Tensor result(x.dtype(), shape);
  const auto bytes = static_cast<std::int64_t>(size_of(x.dtype()));
  for (std::int64_t index = 0; index < result.size(); ++index) {
    std::memcpy(result.bytes() + (index * bytes),
                x.bytes() + ((first + offset_of(index, shape, steps)) * bytes), bytes);
  }
  return result;
}

TEST(Permute, TransposesPlanesAndPixelsOfEverySize) {
  for (const DType dtype : element_dtypes) {
    for (const std::int64_t channels : {2, 3, 4, 5, 19, 256}) {
      const std::int64_t pixels = channels < 256 ? 1100 : 67;
      const Tensor planes = distinct_neighbours({2, channels, pixels}, dtype);
      const Tensor packed = picked(planes, {2, pixels, channels}, {channels * pixels, 1, pixels});
      const SingleOp swap = op("permute", {{"order", Shape{0, 2, 1}}});
      EXPECT_TRUE(swap.gives({planes}, packed)) << channels;
      EXPECT_TRUE(swap.gives({packed}, planes)) << channels;
    }
  }
}

TEST(Slice, StepsAndBroadcastRepeatsElementsOfEverySize) {
  for (const DType dtype : element_dtypes) {
    for (const std::int64_t width : {3, 7, 301}) {
      const Tensor x = distinct_neighbours({5, width}, dtype);
      for (const std::int64_t step : {-1, 2, 3}) {
        const std::int64_t start = step > 0 ? 0 : width - 1;
        const std::int64_t count = step > 0 ? (width + step - 1) / step : width;
        EXPECT_TRUE(
            op("slice").gives({x, list({start}), list({step * 999}), list({1}), list({step})},
                              picked(x, {5, count}, {width, step}, start)));
      }
      const Tensor column = distinct_neighbours({40, 1}, dtype);
      EXPECT_TRUE(
          op("broadcast").gives({column, list({40, width})}, picked(column, {40, width}, {1, 0})));
    }
  }
}

TEST(Concat, JoinsAndSplitsRunsOfEveryLength) {
  for (const Shape& widths :
       {Shape{1, 2, 3, 4, 0, 7, 8, 16, 17, 33, 65, 128, 129}, Shape{20000, 0, 5, 17000}}) {
    const std::int64_t rows = widths[0] == 1 ? 90 : 3;
    const std::int64_t total = std::accumulate(widths.begin(), widths.end(), std::int64_t{0});
    const Tensor whole = distinct_neighbours({rows, total}, DType::uint8);
    std::vector<Tensor> parts;
    std::int64_t first = 0;
    for (const std::int64_t width : widths) {
      parts.push_back(
          picked(whole, {rows, width}, {total, 1}, std::exchange(first, first + width)));
    }
    EXPECT_TRUE(op("concat", {{"axis", 1}}).gives(parts, whole));
    EXPECT_TRUE(op("split", {{"axis", 1}}).gives_all({whole, Property(widths)}, parts));
  }
}

}  // namespace
}  // namespace opdock::test
