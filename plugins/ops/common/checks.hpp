// For the ops that accept less than the ones that they are built from. A check that compilation
// settles leaves nothing in the graph.
#pragma once

#include <opdock/graph.hpp>
#include <string_view>

namespace opdock::ops {

/// `result` itself, if the shapes of `checked` fit patterns such as "[m, k], [k, n]".
inline Value if_shapes_fit(Value result, Values checked, std::string_view patterns) {
  checked.insert(checked.begin(), result);
  return result.graph().add("check_shapes", checked, {{"shapes", patterns}});
}

/// `result` itself, if all of `conditions` hold. Otherwise the run fails with the complaint.
inline Value if_all_hold(Value result, Value conditions, std::string_view complaint) {
  const Value token = conditions.apply("assert_all", {{"message", complaint}});
  return token.is_constant() ? result : result.graph().add("guarded", {result, token});
}

}  // namespace opdock::ops
