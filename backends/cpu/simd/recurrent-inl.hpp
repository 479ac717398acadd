// The gates of recurrent cells, and their gradients.

HWY_INLINE Floats clamped(Floats x, const Clamp& clamp) {
  return at_most(at_least(x, splat(clamp.low)), splat(clamp.high));
}

HWY_INLINE Floats activate(const CellActivation& activation, Floats x) {
  switch (activation.function) {
    case CellActivation::Function::sigmoid:
      return logistic(x);
    case CellActivation::Function::tanh:
      return hyperbolic_tangent(x);
    default:
      return clamped(hn::MulAdd(x, splat(activation.slope), splat(activation.intercept)),
                     activation.clamp);
  }
}

/// One vector of a step's units.
struct CellVector {
  HWY_INLINE Floats read(const float* row, Index gate = 0) const {
    return load(row + (gate * gate_stride) + unit, count);
  }
  HWY_INLINE void write(Floats values, float* row, Index gate = 0) const {
    store(values, row + (gate * gate_stride) + unit, count);
  }

  Index unit;
  Index count;
  Index gate_stride;
};

HWY_INLINE Floats recurrent_sum(const CellStep& step, const CellVector& at, Index gate) {
  const Floats product = at.read(step.recurrent + (gate * step.units));
  return step.bias != nullptr ? product + at.read(step.bias, gate) : product;
}

HWY_INLINE Floats gate_sum(const CellStep& step, const CellVector& at, Index gate) {
  return recurrent_sum(step, at, gate) + at.read(step.projected, gate);
}

HWY_INLINE Floats open_gate(const CellStep& step, std::size_t activation, Floats sum) {
  return activate(step.options->activations[activation], clamped(sum, step.options->clip));
}

HWY_INLINE Floats blend(Floats kept, Floats previous, Floats candidate) {
  return hn::MulAdd(splat(1.0F) - kept, candidate, kept * previous);
}

void rnn_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    at.write(open_gate(step, 0, gate_sum(step, at, 0)), step.hidden);
  }
}

HWY_INLINE Floats lstm_gate(const CellStep& step, const CellVector& at, Index gate, Floats cell) {
  const Floats sum = gate_sum(step, at, gate);
  return open_gate(
      step, 0,
      step.peepholes != nullptr ? hn::MulAdd(at.read(step.peepholes, gate), cell, sum) : sum);
}

/// In two loops, since the processor overlaps short chains of operations better than a long one.
void lstm_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats previous = at.read(step.cell);
    const Floats admitted = lstm_gate(step, at, 0, previous);
    const Floats kept =
        step.options->input_forget ? splat(1.0F) - admitted : lstm_gate(step, at, 2, previous);
    const Floats candidate = open_gate(step, 1, gate_sum(step, at, 3));
    at.write(hn::MulAdd(kept, previous, admitted * candidate), step.cell);
  }
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats cell = at.read(step.cell);
    at.write(lstm_gate(step, at, 1, cell) * activate(step.options->activations[2], cell),
             step.hidden);
  }
}

void gru_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats kept = open_gate(step, 0, gate_sum(step, at, 0));
    const Floats exposed = open_gate(step, 0, gate_sum(step, at, 1));
    const Floats candidate = open_gate(
        step, 1, hn::MulAdd(exposed, recurrent_sum(step, at, 2), at.read(step.projected, 2)));
    at.write(blend(kept, at.read(step.previous), candidate), step.hidden);
  }
}

void gru_reset_gates(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    at.write(open_gate(step, 0, gate_sum(step, at, 0)), step.cell);
    at.write(open_gate(step, 0, gate_sum(step, at, 1)) * at.read(step.previous), step.hidden);
  }
}

void gru_candidate_gate(const CellStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats candidate = open_gate(step, 1, gate_sum(step, at, 0));
    at.write(blend(at.read(step.cell), at.read(step.previous), candidate), step.hidden);
  }
}

void lstm_cell(const float* sums, const float* previous, Index units, float* cell) {
  for (Index unit = 0; unit < units; unit += lanes) {
    const CellVector at{unit, units - unit, units};
    const Floats added = logistic(at.read(sums, 0)) * hyperbolic_tangent(at.read(sums, 3));
    at.write(hn::MulAdd(logistic(at.read(sums, 2)), at.read(previous), added), cell);
  }
}

// The derivatives of the two functions, from their results.
HWY_INLINE Floats logistic_slope(Floats y) { return y * (splat(1.0F) - y); }
HWY_INLINE Floats tanh_slope(Floats y) { return hn::NegMulAdd(y, y, splat(1.0F)); }

void lstm_gradient(const CellGradientStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats admitted = logistic(at.read(step.projected, 0));
    const Floats exposed = logistic(at.read(step.projected, 1));
    const Floats kept = logistic(at.read(step.projected, 2));
    const Floats candidate = hyperbolic_tangent(at.read(step.projected, 3));
    const Floats previous = at.read(step.previous);
    const Floats squashed = hyperbolic_tangent(hn::MulAdd(kept, previous, admitted * candidate));
    const Floats hidden = at.read(step.output_gradient) + at.read(step.hidden_gradient);
    const Floats cell = hn::MulAdd(hidden * exposed, tanh_slope(squashed), at.read(step.carried));
    at.write(cell * candidate * logistic_slope(admitted), step.projected_gradient, 0);
    at.write(hidden * squashed * logistic_slope(exposed), step.projected_gradient, 1);
    at.write(cell * previous * logistic_slope(kept), step.projected_gradient, 2);
    at.write(cell * admitted * tanh_slope(candidate), step.projected_gradient, 3);
    at.write(cell * kept, step.carried);
  }
}

void gru_gradient(const CellGradientStep& step) {
  for (Index unit = 0; unit < step.units; unit += lanes) {
    const CellVector at{unit, step.units - unit, step.gate_stride};
    const Floats kept = logistic(at.read(step.projected, 0) + at.read(step.recurrent, 0));
    const Floats exposed = logistic(at.read(step.projected, 1) + at.read(step.recurrent, 1));
    const Floats memory = at.read(step.recurrent, 2);
    const Floats candidate =
        hyperbolic_tangent(hn::MulAdd(exposed, memory, at.read(step.projected, 2)));
    const Floats hidden =
        at.read(step.output_gradient) + at.read(step.hidden_gradient) + at.read(step.carried);
    const Floats update = hidden * (at.read(step.previous) - candidate) * logistic_slope(kept);
    const Floats sum = hidden * (splat(1.0F) - kept) * tanh_slope(candidate);
    const Floats reset = sum * memory * logistic_slope(exposed);
    at.write(update, step.projected_gradient, 0);
    at.write(reset, step.projected_gradient, 1);
    at.write(sum, step.projected_gradient, 2);
    at.write(update, step.recurrent_gradient, 0);
    at.write(reset, step.recurrent_gradient, 1);
    at.write(sum * exposed, step.recurrent_gradient, 2);
    at.write(hidden * kept, step.carried);
  }
}
