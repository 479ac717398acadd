// A convolution of any window, as a row of a table.
#pragma once

#include "support/test_case.hpp"

namespace opdock::test {

struct LongFilter {
  Value operator()(TestGraph& s) const { return on(s, s.input(input)); }

  Value on(TestGraph& s, Value x) const {
    Shape weights{outputs, input[1]};
    weights.append(size);
    return s.add("convolution", {x, s.weight(weights, -0.1F, 0.1F), s.weight({outputs})},
                 properties);
  }

  Shape input;
  Shape size;
  Properties properties = {};
  std::int64_t outputs = 35;
};

}  // namespace opdock::test
