// The gradients of the special functions that take more than a line.
#pragma once

#include <opdock/compose/pullback.hpp>

namespace opdock::ops {

Values polygamma_gradient(const Pullback& at);
Values zeta_gradient(const Pullback& at);
Values igamma_gradient(const Pullback& at);
Values igammac_gradient(const Pullback& at);
Values incomplete_beta_gradient(const Pullback& at);
Value bessel_i1e_gradient(const Pullback& at);

/// The slope of erf at x.
Value error_density(Value x);

}  // namespace opdock::ops
