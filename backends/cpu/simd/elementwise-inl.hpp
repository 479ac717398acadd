// Makes entries of the table of elementwise functions from formulas. A formula of numbers is left
// to the compiler to vectorise, which suits every dtype. A formula of vectors is for functions that
// need polynomials.

/// Elements that C++ has no type for, or none that vectorises.
enum class Boolean : std::uint8_t {};
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

template <class... Ts>
struct TypeList {};

template <class T>
constexpr std::string_view dtype_name() {
  constexpr std::size_t width = std::countr_zero(sizeof(T));
  if constexpr (std::is_same_v<T, Boolean> || std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_enum_v<T>) {
    return std::is_same_v<T, Float16> ? "float16" : "bfloat16";
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::is_same_v<T, float> ? "float32" : "float64";
  } else if constexpr (std::is_signed_v<T>) {
    return std::array{"int8", "int16", "int32", "int64"}[width];
  } else {
    return std::array{"uint8", "uint16", "uint32", "uint64"}[width];
  }
}

template <class Result, class... Ts>
void add_function(FunctionTable& table, const FunctionSignature& signature, BlockFunction apply,
                  RowsFunction apply_to_rows = nullptr) {
  static constexpr std::array<std::string_view, max_operands> operands{dtype_name<Ts>()...};
  static constexpr std::string_view result = dtype_name<Result>();
  append_function(table, signature, operands, result, apply, apply_to_rows);
}

template <class T>
struct Stream {
  HWY_INLINE explicit Stream(const BlockOperand& operand)
      : block(reinterpret_cast<const T*>(operand.data)),
        step(operand.step / static_cast<Index>(sizeof(T))) {}

  const T* block;
  Index step;
};

template <class T>
HWY_INLINE void fetch_block_ahead(const T* block) {
#pragma GCC unroll 8
  for (std::size_t line = 0; line < sizeof(T); ++line) {
    fetch_ahead(block + (line * function_block / sizeof(T)));
  }
}

/// Calls `Block::apply(results, operands...)` for each block.
template <class Block, class Result, class... Ts>
HWY_INLINE void for_each_block(std::byte* output, Index blocks, Stream<Ts>... streams) {
  auto* results = reinterpret_cast<Result*>(output);
  for (; blocks > 0; --blocks, results += function_block) {
    fetch_block_ahead(results);
    ((streams.step != 0 ? fetch_block_ahead(streams.block) : void()), ...);
    Block::apply(results, streams.block...);
    ((streams.block += streams.step), ...);
  }
}

template <class Block, class Result, class... Ts, std::size_t... Position>
HWY_INLINE void open_streams(const BlockOperand* operands, std::byte* output, Index blocks,
                             std::index_sequence<Position...> /*positions*/) {
  for_each_block<Block, Result>(output, blocks, Stream<Ts>(operands[Position])...);
}

template <class Block, class Result, class... Ts>
HWY_FLATTEN bool apply_to_blocks(const BlockOperand* operands, std::byte* output, Index blocks) {
  open_streams<Block, Result, Ts...>(operands, output, blocks, std::index_sequence_for<Ts...>());
  return true;
}

template <class Formula>
struct OfNumbers {
  template <class Result, class... Ts>
  static HWY_INLINE void apply(Result* results, const Ts*... operands) {
    // A result overwrites only its own operand.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#pragma GCC unroll 8
#endif
    for (Index index = 0; index < function_block; ++index) {
      results[index] = static_cast<Result>(Formula()(operands[index]...));
    }
  }
};

/// An activation is one long chain of dependent steps, so several vectors go through it side by
/// side: as many as the registers allow.
constexpr Index abreast = HWY_TARGET == HWY_AVX3 ? 4 : (HWY_NATIVE_FMA ? 2 : 1);

template <class Formula, Index Count = 1>
struct OfVectors {
  template <class T, class... Ts>
  static HWY_INLINE void apply(T* results, const Ts*... operands) {
#pragma GCC unroll 1
    for (Index first = 0; first < function_block; first += Count * lanes_of<T>) {
      std::array<Vector<T>, Count> vectors;
#pragma GCC unroll 4
      for (Index index = 0; index < Count; ++index) {
        vectors[index] = Formula()(load(operands + first + (index * lanes_of<T>))...);
      }
#pragma GCC unroll 4
      for (Index index = 0; index < Count; ++index) {
        store(vectors[index], results + first + (index * lanes_of<T>));
      }
    }
  }
};

/// One entry, from a formula of numbers of these types.
template <class Result, class... Ts, class Formula>
void add_mixed(FunctionTable& table, const FunctionSignature& signature, Formula /*formula*/) {
  add_function<Result, Ts...>(table, signature, apply_to_blocks<OfNumbers<Formula>, Result, Ts...>);
}

template <class Formula, class T, class... Ts>
void add_numbers_of_type(FunctionTable& table, const FunctionSignature& signature) {
  if constexpr (std::is_invocable_v<Formula, T, Ts...>) {
    constexpr bool is_test = std::is_same_v<std::invoke_result_t<Formula, T, Ts...>, bool>;
    add_mixed<std::conditional_t<is_test, Boolean, T>, T, Ts...>(table, signature, Formula());
  } else {
    add_numbers_of_type<Formula, T, T, Ts...>(table, signature);
  }
}

/// An entry for each type, from a formula of numbers. The result has that type too, or is a bool.
template <class... Ts, class Formula>
void add_numbers(FunctionTable& table, TypeList<Ts...> /*types*/,
                 const FunctionSignature& signature, Formula /*formula*/) {
  (add_numbers_of_type<Formula, Ts>(table, signature), ...);
}

/// One entry, from a formula of vectors of T.
template <class T, class... Ts, class Formula>
void add_vectors(FunctionTable& table, const FunctionSignature& signature, Formula formula) {
  if constexpr (std::is_invocable_v<Formula, Vector<T>, Vector<Ts>...>) {
    add_function<T, T, Ts...>(table, signature, apply_to_blocks<OfVectors<Formula>, T, T, Ts...>);
  } else {
    add_vectors<T, T, Ts...>(table, signature, formula);
  }
}

/// `Count` vectors in place, each of `width` elements.
template <class Formula, Index Count, class Place, class... Parameters>
HWY_INLINE void activate_vectors(const Place& place, Index width, Parameters... parameters) {
  std::array<float*, Count> places;
  std::array<Floats, Count> vectors;
#pragma GCC unroll 4
  for (Index index = 0; index < Count; ++index) {
    places[index] = place(index);
    vectors[index] = Formula()(load(places[index], width), parameters...);
  }
#pragma GCC unroll 4
  for (Index index = 0; index < Count; ++index) {
    store(vectors[index], places[index], width);
  }
}

/// Vectors go abreast along the rows, and what is left of those goes abreast down the columns.
template <class Formula, class... Parameters>
HWY_INLINE void activate_rows(float* start, const Index* offsets, Index rows, Index columns,
                              Parameters... parameters) {
  constexpr Index stride = abreast * lanes;
  const Index along = columns / stride * stride;
  for (Index row = 0; along > 0 && row < rows; ++row) {
    for (Index column = 0; column < along; column += stride) {
      float* values = start + offsets[row] + column;
      activate_vectors<Formula, abreast>([&](Index index) { return values + (index * lanes); },
                                         lanes, parameters...);
    }
  }
  constexpr Index height = std::min<Index>(abreast, 3);
  for (Index column = along; column < columns; column += lanes) {
    const Index width = columns - column;
    Index row = 0;
    const auto place = [&](Index index) { return start + offsets[row + index] + column; };
    for (; width >= lanes && row + height <= rows; row += height) {
      activate_vectors<Formula, height>(place, lanes, parameters...);
    }
    for (; row < rows; ++row) {
      activate_vectors<Formula, 1>(place, width, parameters...);
    }
  }
}

template <class Formula, std::size_t... Position>
HWY_FLATTEN void apply_to_rows(float* start, const Index* offsets, Index rows, Index columns,
                               [[maybe_unused]] const float* parameters) {
  activate_rows<Formula>(start, offsets, rows, columns, splat(parameters[Position])...);
}

template <class T, std::size_t>
using Repeated = T;

/// As add_vectors for float, with the form for a GEMM's tile too.
template <std::size_t... Position, class Formula>
void add_activation(FunctionTable& table, const FunctionSignature& signature, Formula formula) {
  if constexpr (std::is_invocable_v<Formula, Floats, Repeated<Floats, Position>...>) {
    add_function<float, float, Repeated<float, Position>...>(
        table, signature,
        apply_to_blocks<OfVectors<Formula, abreast>, float, float, Repeated<float, Position>...>,
        apply_to_rows<Formula, Position...>);
  } else {
    add_activation<Position..., sizeof...(Position)>(table, signature, formula);
  }
}
