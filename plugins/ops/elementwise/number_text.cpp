#include "number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <opdock/kernels/narrow_formats.hpp>
#include <opdock/kernels/text.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <string>
#include <string_view>

namespace opdock::ops {
namespace {

std::byte* element_address(TensorView tensor, std::int64_t index) {
  return tensor.bytes() + (index * static_cast<std::int64_t>(size_of(tensor.dtype())));
}

template <class T>
T element_as(TensorView numbers, std::int64_t index) {
  T value{};
  convert_real(element_address(numbers, index), numbers.dtype(), &value, dtype_of<T>, 1);
  return value;
}

template <class T>
std::string float_text(T value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "NaN" : message(value < 0 ? "-" : "", "INF");
  }
  const bool is_plain = value == 0 || (std::abs(value) >= T(1e-4) && std::abs(value) < T(1e16));
  std::array<char, 48> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value,
                        is_plain ? std::chars_format::fixed : std::chars_format::scientific)
              .ptr};
}

std::string element_text(TensorView numbers, std::int64_t index) {
  const DType dtype = numbers.dtype();
  if (dtype == DType::uint64) {
    return message(element_as<std::uint64_t>(numbers, index));
  }
  if (is_integer(dtype)) {
    return message(element_as<std::int64_t>(numbers, index));
  }
  return dtype == DType::float64 ? float_text(element_as<double>(numbers, index))
                                 : float_text(element_as<float>(numbers, index));
}

template <class T>
bool parse_element_as(std::string_view text, TensorView numbers, std::int64_t index) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    return false;
  }
  convert_real(&value, dtype_of<T>, element_address(numbers, index), numbers.dtype(), 1);
  return true;
}

}  // namespace

void format_numbers(TensorView numbers, TensorView texts) {
  for (std::int64_t index = 0; index < numbers.size(); ++index) {
    texts.set_string(index, element_text(numbers, index));
  }
}

void parse_numbers(TensorView texts, TensorView numbers) {
  StopCheck stop;
  for (std::int64_t index = 0; index < texts.size(); ++index) {
    stop.after(16);
    const std::string_view text = without_plus_sign(trim(texts.string(index), " \t\r\n"));
    // A double would round large integers.
    const bool is_whole =
        is_integer(numbers.dtype()) && (parse_element_as<std::int64_t>(text, numbers, index) ||
                                        parse_element_as<std::uint64_t>(text, numbers, index));
    require(is_whole || parse_element_as<double>(text, numbers, index), "'", texts.string(index),
            "' is not a number within the range of float64");
  }
}

}  // namespace opdock::ops
