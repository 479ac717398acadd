// Test cases of the passes.
#pragma once

#include "support/test_case.hpp"

namespace opdock::test {

/// With no backend, so that the steps are those that the passes left.
inline TestCase rewritten(Body body, DType dtype = DType::float32) {
  static const Runtime runtime = make_runtime("reference", true, 1);
  return {runtime, std::move(body), dtype};
}

/// For a rewrite that shows only when a backend takes its result.
inline TestCase tuned(Body body, DType dtype = DType::float32) {
  return {tuned_runtime(), std::move(body), dtype};
}

}  // namespace opdock::test
