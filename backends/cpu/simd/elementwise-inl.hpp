// Elementwise functions over arrays.

/// Highway's functions are accurate only on a range, so a vector with a lane beyond it goes through
/// the C library's.
template <class T>
HWY_NOINLINE Vector<T> lane_by_lane(Vector<T> x, T (*function)(T)) {
  std::array<T, lanes_of<T>> values;
  store(x, values.data());
  for (T& value : values) {
    value = function(value);
  }
  return load(values.data());
}

template <class T>
HWY_INLINE bool all_within(Vector<T> x, T low, T high) {
  return hn::AllTrue(Tag<T>(), hn::And(hn::Ge(x, splat(low)), hn::Le(x, splat(high))));
}

template <Unary Function, class T>
HWY_INLINE Vector<T> apply_ranged(Vector<T> x) {
  const Tag<T> tag;
  constexpr T largest_angle = 100;
  if constexpr (Function == Unary::log) {
    return all_within(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max() / 2)
               ? hn::Log(tag, x)
               : lane_by_lane<T>(x, std::log);
  } else if constexpr (Function == Unary::sin) {
    return all_within(x, -largest_angle, largest_angle) ? hn::Sin(tag, x)
                                                        : lane_by_lane<T>(x, std::sin);
  } else if constexpr (Function == Unary::cos) {
    return all_within(x, -largest_angle, largest_angle) ? hn::Cos(tag, x)
                                                        : lane_by_lane<T>(x, std::cos);
  } else if constexpr (Function == Unary::exp) {
    return all_within<T>(x, -700, 700) ? exponential_within_range(x) : lane_by_lane<T>(x, std::exp);
  } else {
    static_assert(Function == Unary::tanh);
    return all_within<T>(x, -300, 300) ? hn::Tanh(tag, x) : lane_by_lane<T>(x, std::tanh);
  }
}

template <Unary Function>
HWY_INLINE Floats apply_float32(Floats x) {
  if constexpr (Function == Unary::exp) {
    return exponential(x);
  } else if constexpr (Function == Unary::tanh) {
    return hyperbolic_tangent(x);
  } else if constexpr (Function == Unary::sigmoid) {
    return logistic(x);
  } else if constexpr (Function == Unary::silu) {
    return x * logistic(x);
  } else if constexpr (Function == Unary::hardswish) {
    const Floats gate = hn::MulAdd(x, splat(1.0F / 6), splat(0.5F));
    return x * at_most(at_least(gate, splat(0.0F)), splat(1.0F));
  } else if constexpr (Function == Unary::erf) {
    return error_function(x);
  } else if constexpr (Function == Unary::gelu) {
    return exact_gelu(x);
  } else if constexpr (Function == Unary::gelu_tanh) {
    return tanh_gelu(x);
  } else {
    return apply_ranged<Function, float>(x);
  }
}

template <Unary Function, class T>
HWY_INLINE Vector<T> apply(Vector<T> x, [[maybe_unused]] Vector<T> parameter) {
  if constexpr (Function == Unary::abs) {
    return hn::Abs(x);
  } else if constexpr (Function == Unary::neg) {
    return hn::Neg(x);
  } else if constexpr (Function == Unary::sqrt) {
    return hn::Sqrt(x);
  } else if constexpr (Function == Unary::reciprocal) {
    return splat(T{1}) / x;
  } else if constexpr (Function == Unary::floor) {
    return hn::Floor(x);
  } else if constexpr (Function == Unary::ceil) {
    return hn::Ceil(x);
  } else if constexpr (Function == Unary::relu) {
    return at_least(x, parameter);
  } else if constexpr (Function == Unary::leakyrelu) {
    return hn::IfThenElse(hn::Lt(x, splat(T{0})), x * parameter, x);
  } else if constexpr (std::is_same_v<T, float>) {
    return apply_float32<Function>(x);
  } else {
    return apply_ranged<Function, T>(x);
  }
}

template <Unary Function, class T>
HWY_NOINLINE void unary_part(const T* x, T* y, Index count, T parameter) {
  const Vector<T> part = first_lanes(load(x, count), count, splat(T{1}));
  store(apply<Function, T>(part, splat(parameter)), y, count);
}

template <Unary Function, class T>
void unary_array(const T* x, T* y, Index count, T parameter) {
  Index done = count > 8 * lanes_of<T> ? lead_in(y, count) : 0;
  if (done > 0) {
    unary_part<Function>(x, y, done, parameter);
  }
  const Vector<T> parameters = splat(parameter);
  for (; done + lanes_of<T> <= count; done += lanes_of<T>) {
    fetch_ahead(x + done);
    fetch_ahead(y + done);
    store(apply<Function, T>(load(x + done), parameters), y + done);
  }
  if (done < count) {
    unary_part<Function>(x + done, y + done, count - done, parameter);
  }
}

template <std::size_t Count>
HWY_INLINE void silu_vectors(float* values) {
  std::array<Floats, Count> x;
#pragma GCC unroll 4
  for (std::size_t index = 0; index < Count; ++index) {
    x[index] = load(values + (index * lanes));
  }
  const std::array<Floats, Count> gates = logistics(x);
#pragma GCC unroll 4
  for (std::size_t index = 0; index < Count; ++index) {
    store(x[index] * gates[index], values + (index * lanes));
  }
}

/// A tile's rows are short, so they share the loads of the function's constants.
template <Unary Function>
void activate_rows(float* start, const Index* offsets, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    float* values = start + offsets[row];
    Index done = 0;
    if constexpr (Function == Unary::silu) {
      for (; done + (4 * lanes) <= columns; done += 4 * lanes) {
        silu_vectors<4>(values + done);
      }
      if (done + (3 * lanes) <= columns) {
        silu_vectors<3>(values + std::exchange(done, done + (3 * lanes)));
      } else if (done + (2 * lanes) <= columns) {
        silu_vectors<2>(values + std::exchange(done, done + (2 * lanes)));
      }
    }
    for (; done + lanes <= columns; done += lanes) {
      store(apply_float32<Function>(load(values + done)), values + done);
    }
    if (done < columns) {
      unary_part<Function>(values + done, values + done, columns - done, 0.0F);
    }
  }
}

template <Unary... Function>
constexpr void list_activations(Kernels& kernels) {
  if constexpr (lanes > 1) {
    ((kernels.activations[static_cast<std::size_t>(Function)] = activate_rows<Function>), ...);
  }
}

template <Binary Function, class V>
HWY_INLINE V apply(V x, V y) {
  if constexpr (Function == Binary::add) {
    return x + y;
  } else if constexpr (Function == Binary::sub) {
    return x - y;
  } else if constexpr (Function == Binary::mul) {
    return x * y;
  } else if constexpr (Function == Binary::div) {
    return x / y;
  } else if constexpr (Function == Binary::maximum) {
    return larger(x, y);
  } else {
    return smaller(x, y);
  }
}

/// An operand that is an array, or a broadcast scalar.
template <class T, bool IsNumber>
class BinaryOperand {
 public:
  HWY_INLINE explicit BinaryOperand(const T* data) : data_(data), number_(splat(*data)) {}

  HWY_INLINE Vector<T> at(Index position, Index count) const {
    if constexpr (IsNumber) {
      return number_;
    } else {
      fetch_ahead(data_ + position);
      return load(data_ + position, count);
    }
  }

 private:
  const T* data_;
  Vector<T> number_;
};

template <Binary Function, class T, ScalarOperand Which>
void binary_array(const T* x, const T* y, T* z, Index count) {
  constexpr Index step = lanes_of<T>;
  const BinaryOperand<T, Which == ScalarOperand::first> left(x);
  const BinaryOperand<T, Which == ScalarOperand::second> right(y);
  Index done = lead_in(z, count);
  if (done > 0) {
    store(apply<Function>(left.at(0, done), right.at(0, done)), z, done);
  }
  for (; done + step <= count; done += step) {
    fetch_ahead(z + done);
    store(apply<Function>(left.at(done, step), right.at(done, step)), z + done);
  }
  if (const Index rest = count - done; rest > 0) {
    store(apply<Function>(left.at(done, rest), right.at(done, rest)), z + done, rest);
  }
}

template <class T, std::size_t Position = 0>
constexpr void list_element_kernels(ElementKernels<T>& kernels) {
  constexpr auto unary = static_cast<Unary>(Position);
  constexpr bool is_real = std::is_floating_point_v<T>;
  // Without real vectors, the C library is as fast as these and exact to the last bit.
  if constexpr (is_real && (unary <= Unary::leakyrelu ||
                            (lanes > 1 && (std::is_same_v<T, float> || unary <= Unary::tanh)))) {
    kernels.unary[Position] = unary_array<unary, T>;
  }
  // Highway multiplies no 64-bit integers, and an integer division must check its divisor.
  constexpr auto binary = static_cast<Binary>(Position);
  if constexpr (Position < binary_count &&
                (is_real || (binary != Binary::div && (binary != Binary::mul || sizeof(T) == 4)))) {
    kernels.binary[Position] = {binary_array<binary, T, ScalarOperand::neither>,
                                binary_array<binary, T, ScalarOperand::first>,
                                binary_array<binary, T, ScalarOperand::second>};
  }
  if constexpr (Position + 1 < unary_count) {
    list_element_kernels<T, Position + 1>(kernels);
  }
}
