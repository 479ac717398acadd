// Recognises the gradient of a gather or a slice, which places a small tensor among zeros, and
// turns it into a sparse term.
#pragma once

#include <opdock/graph.hpp>

namespace opdock::ops {

bool is_all_zeros(Value value);

/// Whether the value is such a gradient, of a known shape.
bool is_read_gradient(Value value);

/// The flat positions and the numbers of a term that stands for it: see sparse_gradients.hpp.
Values term_of_read(Value gradient);

}  // namespace opdock::ops
