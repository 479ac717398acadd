// Lists of names in messages. The core and the program share this header, which is not installed.
#pragma once

#include <string>
#include <vector>

namespace opdock {

/// "a, b, c".
inline std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += &name == names.data() ? name : ", " + name;
  }
  return text;
}

}  // namespace opdock
