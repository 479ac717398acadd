// Subgradients at singular points. Exporters spell out norms, distances, deviations and angles. The
// chain rule then multiplies 0 by infinity at points where the framework's own op has a finite
// gradient.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

/// Where x is 0 because it is a multiple of a sum of squares or magnitudes that is 0. That is the
/// least that the sum can be, so a root of x has the subgradient 0 there. Nothing for any other x.
Value at_vanishing_norm(Value x);

/// The gradient of atan(quotient), if `gradient` is what that gave the quotient. Else nothing.
Value arctangent_gradient_behind(Value gradient, Value quotient);

}  // namespace opdock::ops
