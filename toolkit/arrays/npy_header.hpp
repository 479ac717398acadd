// The header of a .npy file: a Python dictionary literal.
#pragma once

#include <opdock/shape.hpp>
#include <string>
#include <string_view>

namespace opdock::toolkit {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  std::string descr;  ///< byte order, kind and width, as in "<f4"
  bool fortran_order = false;
  Shape shape = {};
};

/// Reads the dictionary alone.
NpyHeader parse_npy_header(std::string_view text);

/// All that a file holds before its elements.
std::string format_npy_header(std::string_view descr, Dims shape);

}  // namespace opdock::toolkit
