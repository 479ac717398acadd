#include <complex>
#include <numbers>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

Tensor spectrum_by_definition(const Tensor& signal) {
  const std::int64_t length = signal.dim(0);
  const float* parts = signal.data<float>();
  std::vector<double> spectrum;
  for (std::int64_t bin = 0; bin < length; ++bin) {
    std::complex<double> sum;
    for (std::int64_t time = 0; time < length; ++time) {
      const double turns = static_cast<double>(bin * time) / static_cast<double>(length);
      sum += std::complex<double>(parts[2 * time], parts[(2 * time) + 1]) *
             std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    spectrum.insert(spectrum.end(), {sum.real(), sum.imag()});
  }
  return Tensor::of(signal.shape(), spectrum).cast(DType::float32);
}

TEST(Dft, FollowsItsDefinitionAtEveryKindOfLength) {
  for (const std::int64_t length : {1, 2, 3, 5, 12, 14, 45, 64, 97, 200}) {
    const Tensor signal = noise({length, 2}, 1);
    const Tensor spectrum = spectrum_by_definition(signal);
    EXPECT_TRUE(onnx("DFT", 20).gives({signal}, spectrum));
    EXPECT_TRUE(onnx("DFT", 20, {{"inverse", 1}}).gives({spectrum}, signal));
  }
}

TEST(Dft, RestoresARealSignalFromHalfItsSpectrum) {
  for (const std::int64_t length : {6, 7}) {
    const Tensor signal = noise({2, length, 3, 1}, 2);
    const Tensor half = onnx("DFT", 17, {{"onesided", 1}}).result({signal});
    EXPECT_TRUE(onnx("DFT", 17, {{"onesided", 1}, {"inverse", 1}})
                    .gives({half, int64_scalar(length)}, signal));
  }
}

TEST(Dft, RefusesWhatIsNoSignal) {
  EXPECT_TRUE(onnx("DFT", 20).refuses({counting({4, 3})}, "the last axis must have size"));
  EXPECT_TRUE(onnx("DFT", 20).refuses({counting({4, 1}), int64_scalar(-1)}, "must be positive"));
}

TEST(Stft, WindowsEachFrame) {
  EXPECT_TRUE(onnx("STFT", 17)
                  .gives({counting({1, 6}), int64_scalar(3), vec({1, 2})},
                         floats({1, 2, 2, 2}, {2, 0, -2, 0, 11, 0, -5, 0})));
}

}  // namespace
}  // namespace opdock::test
