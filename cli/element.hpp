// One element of a tensor, for output.
#pragma once

#include <cstdint>
#include <opdock/api.hpp>
#include <opdock/tensor.hpp>
#include <string>

#include "json.hpp"

namespace opdock::cli {

Json element_json(TensorView array, std::int64_t index);

/// As JSON would give it, but with floats rounded.
std::string element_text(TensorView array, std::int64_t index);

/// A number to six significant digits.
std::string rounded(double number);

}  // namespace opdock::cli
