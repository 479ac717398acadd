// Sparse gradients in loops. A body that reads a few elements of a large tensor has a gradient for
// it that is 0 elsewhere. Making that dense in each iteration would be quadratic, so the body gives
// only its terms.
//
// Terms are a sequence. Its items are other terms, or pairs of an int64 tensor of flat positions
// and a tensor of numbers, whose equally long runs are to be added at those positions.
#pragma once

#include <cstddef>
#include <opdock/graph.hpp>

namespace opdock::ops {

/// A subgraph like `body`, whose first `states` results replace its first arguments. Where such a
/// result only adds the gradients of reads to its argument, it gives their terms instead.
Tensor with_sparse_sums(Graph graph, const Tensor& body, std::size_t argument_count,
                        std::size_t result_count, std::size_t states);

/// Changes `sum` in place.
void add_terms(TensorView sum, TensorView terms);

}  // namespace opdock::ops
