// One element of a tensor, as messages and the program's output show it.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <opdock/tensor.hpp>
#include <string>

namespace opdock {

nlohmann::ordered_json element_json(TensorView array, std::int64_t index);

/// As JSON would give it, but with floats rounded.
std::string element_text(TensorView array, std::int64_t index);

}  // namespace opdock
