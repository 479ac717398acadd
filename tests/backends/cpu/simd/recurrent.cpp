// The gates of LSTM and GRU cells.
#include "check.hpp"

namespace opdock::cpu::test {
namespace {

double plain_logistic(double x) { return 1 / (1 + std::exp(-x)); }

SIMD_CHECK(gates) {
  for (const Index units : lengths(kernels)) {
    const Index stride = units + 2;
    const Array<float> projected = noise((3 * stride) + units);
    const Array<float> recurrent = noise(4 * units);
    const Array<float> previous = noise(units);
    Array<float> cell = previous;
    Array<float> hidden = noise(units);
    const CellStep step{.projected = projected.data(),
                        .projected_stride = stride,
                        .recurrent = recurrent.data(),
                        .units = units,
                        .previous = previous.data(),
                        .cell = cell.data(),
                        .hidden = hidden.data()};
    const auto sum = [&](Index gate, Index unit) {
      return projected[(gate * stride) + unit] + recurrent[(gate * units) + unit];
    };
    const auto opening = [&](Index gate, Index unit) { return plain_logistic(sum(gate, unit)); };

    entry(kernels.lstm_gates)(step);
    expect_each(cell, [&](Index i) {
      return (opening(2, i) * previous[i]) + (opening(0, i) * std::tanh(sum(3, i)));
    });
    expect_each(hidden, [&](Index i) { return opening(1, i) * std::tanh(cell[i]); });

    entry(kernels.gru_gates)(step);
    expect_each(hidden, [&](Index i) {
      const double exposed = opening(1, i) * recurrent[(2 * units) + i];
      const double candidate = std::tanh(projected[(2 * stride) + i] + exposed);
      return ((1 - opening(0, i)) * candidate) + (opening(0, i) * previous[i]);
    });
  }
}

}  // namespace
}  // namespace opdock::cpu::test
