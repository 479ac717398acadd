// The gates of recurrent cells, in ONNX's order.

HWY_INLINE Floats gate_input(const CellStep& step, Index gate, Index unit) {
  return load(step.projected + (gate * step.projected_stride) + unit, step.units - unit);
}

HWY_INLINE Floats gate_recurrent(const CellStep& step, Index gate, Index unit) {
  return load(step.recurrent + (gate * step.units) + unit, step.units - unit);
}

void lstm_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const Index count = step.units - unit;
    Floats sums[4];
    for (Index gate = 0; gate < 4; ++gate) {
      sums[gate] = gate_input(step, gate, unit) + gate_recurrent(step, gate, unit);
      sums[gate] = gate < 3 ? logistic(sums[gate]) : hyperbolic_tangent(sums[gate]);
    }
    const Floats cell = hn::MulAdd(sums[2], load(step.cell + unit, count), sums[0] * sums[3]);
    store(cell, step.cell + unit, count);
    store(sums[1] * hyperbolic_tangent(cell), step.hidden + unit, count);
  }
}

void gru_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const Index count = step.units - unit;
    const Floats kept = logistic(gate_input(step, 0, unit) + gate_recurrent(step, 0, unit));
    const Floats exposed = logistic(gate_input(step, 1, unit) + gate_recurrent(step, 1, unit));
    const Floats candidate = hyperbolic_tangent(
        hn::MulAdd(exposed, gate_recurrent(step, 2, unit), gate_input(step, 2, unit)));
    store(hn::MulAdd(splat(1.0F) - kept, candidate, kept * load(step.previous + unit, count)),
          step.hidden + unit, count);
  }
}
