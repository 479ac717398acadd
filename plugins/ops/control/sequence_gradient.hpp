// The gradient of a sequence is a sequence of its items' gradients.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Values sequence_of_gradient(const Backward& node);
Values sequence_insert_gradient(const Backward& node);
Value sequence_erase_gradient(const Backward& node);
Value sequence_at_gradient(const Backward& node);
Value sequence_concat_gradient(const Backward& node);
Value sequence_split_gradient(const Backward& node);

}  // namespace opdock::ops
