// The gradient of a list is a list of its length, in which an item that is not set is zero. So a
// rule takes time for the items that its node touches, and not for the others.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Values list_set_gradient(const Backward& node);
Values list_scatter_gradient(const Backward& node);
Values list_split_gradient(const Backward& node);
Value list_resize_gradient(const Backward& node);
Value list_clear_gradient(const Backward& node);
Value list_get_gradient(const Backward& node);
Value list_stack_gradient(const Backward& node);
Value list_concat_gradient(const Backward& node);

}  // namespace opdock::ops
