// Numbers as messages and the program's output show them.
#pragma once

#include <cstddef>
#include <iomanip>
#include <opdock/error.hpp>
#include <sstream>
#include <string>
#include <string_view>

namespace opdock {

/// "1 node", "3 nodes".
inline std::string counted(std::size_t count, std::string_view noun) {
  return message(count, " ", noun, count == 1 ? "" : "s");
}

/// With this many digits after the point.
inline std::string fixed(double number, int decimals) {
  return (std::ostringstream() << std::fixed << std::setprecision(decimals) << number).str();
}

/// To six significant digits.
inline std::string rounded(double number) { return (std::ostringstream() << number).str(); }

}  // namespace opdock
