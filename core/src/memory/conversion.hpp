// Conversion between the ordinary number types.
#pragma once

#include <cstddef>
#include <opdock/dtype.hpp>

namespace opdock::core {

/// See opdock_host::convert.
void convert_numbers(const void* from, DType from_dtype, void* to, DType to_dtype,
                     std::size_t count);

}  // namespace opdock::core
