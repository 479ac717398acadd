// Weights that are exact in 16 bits are packed so, which must change no result.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

Tensor rounded_noise(const Shape& shape, DType dtype, float size) {
  return noise(shape, 7, -size, size).cast(dtype).cast(DType::float32);
}

TEST_P(Cpu, MultipliesByWeightsThatAreExactIn16Bits) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    // One and two tiles widen in registers, and more widen beforehand.
    for (const std::int64_t rows : {1, 5, 12, 13, 150}) {
      const Body body = [&](TestGraph& s) {
        return product(s.input({rows, 601}), s.constant(rounded_noise({601, 70}, dtype, 0.1F)));
      };
      EXPECT_TRUE(test_case(body).runs("cpu:linear")) << to_string(dtype) << rows;
    }
    const Body convolution = [&](TestGraph& s) {
      return s.add("convolution",
                   {s.input({1, 80, 9, 9}), s.constant(rounded_noise({38, 40, 5, 3}, dtype, 0.1F))},
                   {{"groups", 2}});
    };
    EXPECT_TRUE(test_case(convolution).runs("cpu:convolution")) << to_string(dtype);
  }
}

TEST_P(Cpu, NarrowsNoWeightThatWouldChange) {
  constexpr std::int64_t side = 160;
  const Tensor identity = Tensor::zeros(DType::float32, {side, side});
  for (std::int64_t index = 0; index < side; ++index) {
    identity.data<float>()[index * (side + 1)] = 1;
  }
  // The least float16, and numbers that are too large, too small and too long for one.
  for (const float last : {0x1p-24F, 0x1.004p16F, 0x1.004p-15F, 0x1.002p0F}) {
    const Tensor weights = rounded_noise({side, side}, DType::float16, 1e-3F);
    weights.values<float>().back() = last;
    const Tensor y =
        test_case([&](TestGraph& s) { return product(s.feed(identity), s.constant(weights)); })
            .run()
            .outputs.at("output0");
    EXPECT_EQ(y.to_vector<float>(), weights.to_vector<float>()) << last;
  }
}

}  // namespace
}  // namespace opdock::test
