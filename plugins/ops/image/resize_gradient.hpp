// The gradient rule of `resize`.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Value resize_gradient(const Backward& node);

}  // namespace opdock::ops
