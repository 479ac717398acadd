// The gradient rules of the convolutions.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Values convolution_gradient(const Backward& node);
Values transposed_convolution_gradient(const Backward& node);
Value col2im_gradient(const Backward& node);

}  // namespace opdock::ops
