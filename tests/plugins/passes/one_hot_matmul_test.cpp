#include <opdock/shapes/sizes.hpp>

#include "rewritten.hpp"

namespace opdock::test {
namespace {

struct Embedding {
  Value operator()(TestGraph& s) const {
    const std::vector<std::int64_t> numbers{0, 3, -1, 4, 2, 1LL << 30, -4, 1};
    const Value indices = s.feed(Tensor::of(shape, numbers).cast(dtype));
    const Value hot =
        s.add("equal", {s.constant(Tensor(Property(positions)).cast(dtype)), indices});
    const Value rows = on == 0 ? hot.apply("cast", {{"to", DType::float32}})
                               : s.add("where", {hot, s.number(on), s.number(0)});
    const Tensor weights = noise({4, 5}, 1);
    weights.values<float>()[7] = weight;
    return product(rows, s.constant(weights));
  }

  Shape shape{2, 4, 1};
  DType dtype = DType::int64;
  Shape positions = axis_range(0, 4);
  double on = 0;
  float weight = 1;
};

TEST(OneHotMatmul, LooksUpRowsAndGivesZerosOutOfRange) {
  for (const Embedding& each : {Embedding{}, {.dtype = DType::int32}, {.shape = {8, 1}, .on = 1}}) {
    EXPECT_TRUE(rewritten(each).lacks("matmul"));
  }
}

TEST(OneHotMatmul, LeavesNearMisses) {
  const std::vector<Embedding> misses{{.shape = {2, 4}},
                                      {.dtype = DType::float32},
                                      {.positions = {1, 2, 3, 4}},
                                      {.positions = {0, 1, 1, 3}},
                                      {.on = 2},
                                      {.weight = std::numeric_limits<float>::infinity()}};
  for (const Embedding& miss : misses) {
    EXPECT_TRUE(rewritten(miss).runs("matmul")) << "miss " << &miss - misses.data();
  }
}

}  // namespace
}  // namespace opdock::test
