// Checks one row of a gradient table.
#pragma once

#include "gradient_case.hpp"

namespace opdock::test {

/// Adds a test failure for each disagreement. Throws Error if the row cannot be run.
void check_gradient_case(const GradientCase& row);

}  // namespace opdock::test
