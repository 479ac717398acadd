#include "element.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <opdock/kernels/narrow_formats.hpp>

#include "numbers.hpp"

namespace opdock {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no numbers for NaN and the infinities.
Json float_json(double number) {
  if (std::isnan(number)) {
    return "NaN";
  }
  if (std::isinf(number)) {
    return number > 0 ? "Infinity" : "-Infinity";
  }
  return number;
}

}  // namespace

Json element_json(TensorView array, std::int64_t index) {
  const DType dtype = array.dtype();
  if (dtype == DType::string) {
    return std::string(array.string(index));
  }
  if (is_complex(dtype)) {
    const Tensor parts = complex_parts(array);
    return Json::array({element_json(parts, 2 * index), element_json(parts, (2 * index) + 1)});
  }
  const auto read = [&]<class T>(T number) {
    convert_real(array.bytes() + (index * size_of(dtype)), dtype, &number, dtype_of<T>, 1);
    return number;
  };
  if (is_float(dtype) || is_narrow_float(dtype)) {
    return float_json(read(0.0));
  }
  if (dtype == DType::boolean) {
    return read(false);
  }
  return is_signed_integer(dtype) ? Json(read(std::int64_t{})) : Json(read(std::uint64_t{}));
}

std::string element_text(TensorView array, std::int64_t index) {
  const Json element = element_json(array, index);
  if (is_float(array.dtype()) || is_narrow_float(array.dtype())) {
    return element.is_string() ? element.get<std::string>() : rounded(element.get<double>());
  }
  return element.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace opdock
