// Turns a function of numbers into the inference and the tile loop of an elementwise op.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>  // for the functions that plugins pass to `elementwise`
#include <cstddef>
#include <opdock/dtype.hpp>
#include <opdock/kernel.hpp>
#include <type_traits>
#include <utility>

namespace opdock {

/// Gives output 0 this dtype and the shape that all inputs broadcast to.
inline void infer_broadcast(const Inference& inference, DType dtype) {
  inference.set_output(0, dtype);
  Shape shape = inference.shape(0);
  for (std::size_t index = 1; index < inference.input_count(); ++index) {
    shape = broadcast_shapes(shape, inference.shape(index));
  }
  inference.set_output(0, dtype, shape);
}

namespace detail {

inline constexpr std::size_t max_arity = 6;

template <class T, std::size_t>
using Repeated = T;

template <class T, class... Rest>
T first_of(Types<T, Rest...>);

template <class Function, class T, std::size_t... Index>
constexpr bool takes(std::index_sequence<Index...> /*arguments*/) {
  return std::is_invocable_v<const Function&, Repeated<T, Index>...>;
}

template <class Function, class T, std::size_t Count = 1>
constexpr std::size_t arity_of() {
  static_assert(Count <= max_arity, "an elementwise function takes 1 to 6 numbers");
  if constexpr (Count > max_arity || takes<Function, T>(std::make_index_sequence<Count>{})) {
    return Count;
  } else {
    return arity_of<Function, T, Count + 1>();
  }
}

template <class Function, class T, std::size_t... Index>
constexpr bool returns_bool(std::index_sequence<Index...> /*arguments*/) {
  return std::is_same_v<std::invoke_result_t<const Function&, Repeated<T, Index>...>, bool>;
}

/// The only code that is instantiated for each op and dtype.
template <class Function, class T, class Result, std::size_t... Index>
void apply_to_arrays(const void* function, const void* const* arguments, void* output,
                     std::size_t count) {
  const Function& apply = *static_cast<const Function*>(function);
  const std::array<const T*, sizeof...(Index)> arrays{static_cast<const T*>(arguments[Index])...};
  auto* results = static_cast<Result*>(output);
  for (std::size_t position = 0; position < count; ++position) {
    results[position] = static_cast<Result>(apply(arrays[Index][position]...));
  }
}

using ArrayLoop = void (*)(const void*, const void* const*, void*, std::size_t);

template <bool Predicate, class Function, class... Ts, std::size_t... Index>
ArrayLoop loop_for(DType dtype, Types<Ts...> /*types*/, std::index_sequence<Index...> /*args*/) {
  ArrayLoop loop = nullptr;
  ((loop = dtype == dtype_of<Ts>
               ? apply_to_arrays<Function, Ts, std::conditional_t<Predicate, bool, Ts>, Index...>
               : loop),
   ...);
  return loop;
}

constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

/// Feeds `loop` the tile's inputs, widened if they are halves, and then its leading properties.
[[gnu::noinline]] inline void run_array_loop(ArrayLoop loop, const void* function,
                                             std::size_t arity, const Tile& tile) {
  const DType dtype = tile.input_dtype(0);
  const DType compute = compute_dtype(dtype);
  require(loop != nullptr, ErrorCode::unsupported, "dtype ", dtype, " is not supported");
  std::array<const void*, max_arity> arguments{};
  const std::size_t inputs = tile.input_count();
  if (inputs == arity && dtype == compute) {
    for (std::size_t index = 0; index < arity; ++index) {
      arguments[index] = tile.input(index);
    }
    loop(function, arguments.data(), tile.output(), tile.count());
    return;
  }

  constexpr std::size_t chunk = 256;
  using Buffer = std::array<std::byte, chunk * sizeof(double)>;
  alignas(64) std::array<Buffer, max_arity + 1> buffers;
  for (std::size_t index = inputs; index < arity; ++index) {
    const TensorView value(tile.raw_properties()[index - inputs].value);
    std::byte* repeated = buffers[index].data();
    convert(value.bytes(), value.dtype(), repeated, compute, 1);
    const std::size_t wanted = std::min(chunk, tile.count()) * size_of(compute);
    for (std::size_t filled = size_of(compute); filled < wanted; filled *= 2) {
      std::copy_n(repeated, filled, repeated + filled);
    }
    arguments[index] = repeated;
  }
  for (std::size_t done = 0; done < tile.count(); done += chunk) {
    const std::size_t count = std::min(chunk, tile.count() - done);
    for (std::size_t index = 0; index < inputs; ++index) {
      arguments[index] = tile.input<std::byte>(index) + (done * size_of(dtype));
      if (dtype != compute) {
        convert(arguments[index], dtype, buffers[index].data(), compute, count);
        arguments[index] = buffers[index].data();
      }
    }
    std::byte* output = tile.output<std::byte>() + (done * size_of(tile.output_dtype()));
    if (is_half(tile.output_dtype())) {
      loop(function, arguments.data(), buffers.back().data(), count);
      convert(buffers.back().data(), compute, output, dtype, count);
    } else {
      loop(function, arguments.data(), output, count);
    }
  }
}

/// Properties that reach a function of integers must be integers themselves.
[[gnu::noinline]] inline void infer_elementwise(const Inference& inference, std::size_t arity,
                                                bool (*accepts)(DType), bool predicate) {
  const DType dtype = inference.common_dtype();
  require(accepts(compute_dtype(dtype)), ErrorCode::unsupported, "dtype ", dtype,
          " is not supported");
  for (std::size_t index = inference.input_count(); index < arity; ++index) {
    const opdock_property& property = inference.raw_properties()[index - inference.input_count()];
    require(property.value != nullptr, "property '", property.name, "' is not set");
    const TensorView value(property.value);
    const auto number = value.scalar<double>();
    require(is_float(dtype) || value.cast(dtype).scalar<double>() == number, "property '",
            property.name, "' is ", number, ", which ", dtype, " cannot hold");
  }
  infer_broadcast(inference, predicate ? DType::boolean : dtype);
}

template <class List, class Function>
struct Elementwise {
  using First = decltype(first_of(List{}));
  static constexpr std::size_t arity = arity_of<Function, First>();
  using Arguments = std::make_index_sequence<arity>;
  static constexpr bool predicate = returns_bool<Function, First>(Arguments{});

  static void infer(const Inference& inference) {
    infer_elementwise(inference, arity, List::contains, predicate);
  }
  void operator()(const Tile& tile) const {
    const DType dtype = compute_dtype(tile.input_dtype(0));
    run_array_loop(loop_for<predicate, Function>(dtype, List{}, Arguments{}), &function, arity,
                   tile);
  }

  Function function;
};

}  // namespace detail
}  // namespace opdock
