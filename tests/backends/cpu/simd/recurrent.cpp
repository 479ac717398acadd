// The gates of recurrent cells, and their gradients.
#include "check.hpp"
#include "simd/cells.hpp"

namespace opdock::cpu::test {
namespace {

using Function = CellActivation::Function;

double plain_logistic(double x) { return 1 / (1 + std::exp(-x)); }

double plain_activation(const CellActivation& activation, double x) {
  if (activation.function != Function::clamped_affine) {
    return activation.function == Function::sigmoid ? plain_logistic(x) : std::tanh(x);
  }
  return std::clamp<double>((activation.slope * x) + activation.intercept, activation.clamp.low,
                            activation.clamp.high);
}

void check_cells(const Kernels& kernels, Index units, const CellOptions& options, bool is_full) {
  const Index stride = units + 2;
  const Array<float> projected = noise((3 * stride) + units);
  const Array<float> recurrent = noise(4 * units);
  const Array<float> bias = noise((3 * stride) + units);
  const Array<float> peepholes = noise((2 * stride) + units);
  const Array<float> previous = noise(units);
  Array<float> cell = previous;
  Array<float> hidden = noise(units);
  const CellStep step{.options = &options,
                      .units = units,
                      .gate_stride = stride,
                      .projected = projected.data(),
                      .recurrent = recurrent.data(),
                      .bias = is_full ? bias.data() : nullptr,
                      .peepholes = is_full ? peepholes.data() : nullptr,
                      .previous = previous.data(),
                      .cell = cell.data(),
                      .hidden = hidden.data()};
  const auto memory = [&](Index gate, Index i) {
    return double{recurrent[(gate * units) + i]} + (is_full ? bias[(gate * stride) + i] : 0);
  };
  const auto sum = [&](Index gate, Index i) {
    return projected[(gate * stride) + i] + memory(gate, i);
  };
  const auto open = [&](std::size_t activation, double x) {
    return plain_activation(options.activations[activation],
                            std::clamp<double>(x, options.clip.low, options.clip.high));
  };
  const auto peeping = [&](Index gate, Index i, double seen) {
    return open(0, sum(gate, i) + (is_full ? peepholes[(gate * stride) + i] * seen : 0));
  };
  const auto blend = [&](Index i, double candidate_sum) {
    const double kept = open(0, sum(0, i));
    return ((1 - kept) * open(1, candidate_sum)) + (kept * previous[i]);
  };

  entry(kernels.lstm_gates)(step);
  expect_each(cell, [&](Index i) {
    const double admitted = peeping(0, i, previous[i]);
    const double kept = options.input_forget ? 1 - admitted : peeping(2, i, previous[i]);
    return (kept * previous[i]) + (admitted * open(1, sum(3, i)));
  });
  expect_each(hidden, [&](Index i) {
    return peeping(1, i, cell[i]) * plain_activation(options.activations[2], cell[i]);
  });
  entry(kernels.rnn_gates)(step);
  expect_each(hidden, [&](Index i) { return open(0, sum(0, i)); });
  entry(kernels.gru_gates)(step);
  expect_each(hidden, [&](Index i) {
    return blend(i, projected[(2 * stride) + i] + (open(0, sum(1, i)) * memory(2, i)));
  });
  entry(kernels.gru_reset_gates)(step);
  expect_each(hidden, [&](Index i) { return open(0, sum(1, i)) * previous[i]; });
  entry(kernels.gru_candidate_gate)(step);
  expect_each(hidden, [&](Index i) { return blend(i, sum(0, i)); });
}

SIMD_CHECK(gates) {
  const CellOptions usual{{{{Function::sigmoid}, {Function::tanh}, {Function::tanh}}}};
  CellOptions unusual = usual;
  unusual.activations[0] = {Function::clamped_affine, 0.3F, 0.5F, {0, 1}};
  unusual.activations[2] = {Function::sigmoid};
  unusual.clip = {-2, 2};
  unusual.input_forget = true;
  for (const Index units : lengths(kernels)) {
    check_cells(kernels, units, usual, false);
    check_cells(kernels, units, usual, true);
    check_cells(kernels, units, unusual, true);
  }
}

/// One unit's inputs to a step: four sums from the input, three from the state, and the state.
using Point = std::array<double, 8>;

double next_cell(const Point& at) {
  return (plain_logistic(at[2]) * at[7]) + (plain_logistic(at[0]) * std::tanh(at[3]));
}

double next_gru_state(const Point& at) {
  const double kept = plain_logistic(at[0] + at[4]);
  return ((1 - kept) * std::tanh(at[2] + (plain_logistic(at[1] + at[5]) * at[6]))) + (kept * at[7]);
}

SIMD_CHECK(gate_gradients) {
  for (const Index units : lengths(kernels)) {
    const Array<float> inputs = noise(8 * units);
    const Array<float> gradients = noise(3 * units);
    const auto point = [&](Index unit) {
      Point at;
      for (std::size_t part = 0; part < at.size(); ++part) {
        at[part] = inputs[(part * units) + unit];
      }
      return at;
    };
    // By central differences of loss(point, the hidden state's gradient, the carried one).
    const auto expect_slopes = [&](const Array<float>& actual, Index first_part, const auto& loss) {
      expect_each(actual, [&](Index index) {
        const Index unit = index % units;
        const auto moved = [&](double distance) {
          Point at = point(unit);
          at[first_part + (index / units)] += distance;
          return loss(at, gradients[unit] + gradients[units + unit], gradients[(2 * units) + unit]);
        };
        return (moved(1e-6) - moved(-1e-6)) / 2e-6;
      });
    };
    Array<float> carried(gradients.end() - units, gradients.end());
    Array<float> four = noise(4 * units);
    CellGradientStep step{.units = units,
                          .gate_stride = units,
                          .projected = inputs.data(),
                          .recurrent = &inputs[4 * units],
                          .previous = &inputs[7 * units],
                          .output_gradient = gradients.data(),
                          .hidden_gradient = &gradients[units],
                          .carried = carried.data(),
                          .projected_gradient = four.data(),
                          .recurrent_gradient = nullptr};
    const auto lstm_loss = [](const Point& at, double hidden, double cell) {
      return (hidden * plain_logistic(at[1]) * std::tanh(next_cell(at))) + (cell * next_cell(at));
    };
    entry(kernels.lstm_gradient)(step);
    expect_slopes(four, 0, lstm_loss);
    expect_slopes(carried, 7, lstm_loss);

    entry(kernels.lstm_cell)(inputs.data(), step.previous, units, carried.data());
    expect_each(carried, [&](Index unit) { return next_cell(point(unit)); });

    Array<float> projected = noise(3 * units);
    Array<float> recurrent = noise(3 * units);
    std::copy(gradients.end() - units, gradients.end(), carried.begin());
    step.projected_gradient = projected.data();
    step.recurrent_gradient = recurrent.data();
    const auto gru_loss = [](const Point& at, double hidden, double bypassing) {
      return (hidden + bypassing) * next_gru_state(at);
    };
    entry(kernels.gru_gradient)(step);
    expect_slopes(projected, 0, gru_loss);
    expect_slopes(recurrent, 4, gru_loss);
    expect_slopes(carried, 7, gru_loss);
  }
}

}  // namespace
}  // namespace opdock::cpu::test
