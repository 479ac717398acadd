// The gradient rules of the scatters.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Values scatter_nd_gradient(const Backward& node);
Values scatter_elements_gradient(const Backward& node);

}  // namespace opdock::ops
