// For the ops in which a negative index or size is an error, built from ones that accept it.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// The integers themselves. A run fails if one is negative, and calls it `what`.
inline Value not_negative(Value integers, const char* what = "an index") {
  return integers.apply("check_not_negative", {{"what", what}});
}

}  // namespace opdock::ops
