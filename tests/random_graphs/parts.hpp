// The pieces that patterns are made of, and the ops that stand between patterns.
#pragma once

#include "builder.hpp"

namespace opdock::test {

inline Term permuted(Term x, const Shape& order) { return x.apply("permute", {{"order", order}}); }

inline Term reduced(Term x, const char* kind, const Shape& axes, bool keep_dims = true) {
  return x.apply("reduce", {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

inline Term product(Term a, Term b, bool transpose_b = false, bool transpose_a = false) {
  return a.builder->add("matmul", {a, b},
                        {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
}

/// The order that moves the axis `from` to the place `to`.
Shape moving_axis(std::size_t rank, std::size_t from, std::size_t to);
/// x with its last two axes swapped, or else any.
Term transposed(Term x);
/// An axis of x, counted from either end.
std::int64_t any_axis(Term x);

/// x if it has this rank, and these axes have one size in both runs. Else something made from x, or
/// new data.
Term fitted(Builder& builder, Term x, std::size_t rank, const Shape& fixed_axes = {});
/// The same for any rank from `least_rank` on.
Term fitted_from(Builder& builder, Term x, std::size_t least_rank, const Shape& fixed_axes = {});
/// The same for [batch, channels, size...], with a fixed number of channels.
Term image_from(Builder& builder, Term x);
/// New data in the place of x, which is fetched.
Term replaced(Builder& builder, Term x, const Shape& shape, const Shape& fixed_axes);

/// Weights that keep a sum of `depth` products near 1.
Term filters(Term x, const Shape& shape, std::int64_t depth);
/// x times a matrix of weights.
Term projected(Term x, std::int64_t columns);
/// Something to add to each element of x, which may broadcast instead.
Term residual_for(Term x);
/// A number for each index of an axis of x, which may lie along another.
Term along_axis(Term x, std::int64_t axis, Interval range);

struct Sliding {
  Shape size;
  Properties properties;
};

/// A window with any strides, dilations and padding.
Sliding any_window(Term image, bool may_be_huge = true);
Term convolved(Term image, std::int64_t outputs, std::int64_t groups, Sliding window);
Term convolved(Term image);
Term pooled(Term image, const char* kind, Sliding window);

/// Ops without jumps, so that rounding stays small.
Term any_arithmetic(Term x);
/// One of the ops that the cpu backend carries a layout through.
Term any_layout_op(Term x);
Term any_op(Term x);

}  // namespace opdock::test
