// Small models with state, of mock ops.
#pragma once

#include "core/core_fixture.hpp"

namespace opdock::test {

inline const Runtime& state_runtime() {
  static const Runtime runtime(mock_config({"ops", "state", "gradients"}));
  return runtime;
}

inline Type any_row() { return {DType::float32, {unknown_dim}}; }

/// next = state + x, and y = 2 * next. A negative element of y fails the run at its last step.
inline Model accumulator(const Type& type = any_row()) {
  return state_runtime().build([&](Graph graph) {
    const Value x = graph.add_input("x", type);
    const Value next = mock_add(graph.add_input("state", type), x);
    graph.add_output("next", next);
    graph.add_output("y", next.apply("mock.scale").apply("mock.checked"));
  });
}

/// The code of the Error that `body` throws.
template <class Body>
ErrorCode code_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.code();
  }
  return ErrorCode::unspecified;
}

}  // namespace opdock::test
