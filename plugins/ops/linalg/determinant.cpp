// The determinant, by Gaussian elimination with partial pivoting.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <opdock/compose/builders.hpp>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <vector>

namespace opdock::ops {
namespace {

void infer_determinant(const Inference& node) {
  const DType dtype = require_dtype(node.dtype(0), is_float);
  node.set_output(0, dtype);
  const Shape shape = node.shape(0);
  require(shape.size() >= 2 && may_equal(shape[shape.size() - 2], shape.back()),
          "expected square matrices, but got shape ", shape);
  node.set_output(0, dtype, shape.slice(0, shape.size() - 2));
}

/// Overwrites the matrix.
double eliminate(double* matrix, std::int64_t order) {
  double determinant = 1;
  const double* end = matrix + (order * order);
  StopCheck stop;
  for (std::int64_t step = 0; step < order; ++step) {
    stop.after(order * order);
    double* top = matrix + (step * order);
    double* pivot = top;
    for (double* row = top; row != end; row += order) {
      pivot = std::abs(row[step]) > std::abs(pivot[step]) || std::isnan(row[step]) ? row : pivot;
    }
    if (pivot != top) {
      std::swap_ranges(top, top + order, pivot);
      determinant = -determinant;
    }
    determinant *= top[step];
    for (double* row = top + order; row != end && top[step] != 0; row += order) {
      const double factor = row[step] / top[step];
      for (std::int64_t column = step + 1; column < order; ++column) {
        row[column] -= factor * top[column];
      }
    }
  }
  return determinant;
}

void run_determinant(const Call& call) {
  const Tensor matrices = call.input(0).cast(DType::float64);
  const Tensor results(DType::float64, call.output(0).shape());
  const std::int64_t order = matrices.dim(-1);
  const auto eliminate_each = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      results.data<double>()[index] =
          eliminate(matrices.data<double>() + (index * order * order), order);
    }
  };
  call.threads().parallel_for(results.size(), grain_for(order * order), eliminate_each);
  call.output(0).copy_from(results.cast(call.output(0).dtype()));
}

/// The signed determinant of what is left without each element's row and column.
Value cofactors_from_minors(Value x) {
  const Graph graph = x.graph();
  const std::int64_t order = x.dim(-1);
  std::vector<std::int64_t> others;
  std::vector<double> signs(order * order);
  for (std::int64_t row = 0; row < order; ++row) {
    for (std::int64_t column = 0; column < order; ++column) {
      signs[(row * order) + column] = (row + column) % 2 == 0 ? 1 : -1;
      if (column != row) {
        others.push_back(column);
      }
    }
  }
  const Value kept = graph.constant(Tensor::of({order, order - 1}, others));
  const Value rows = gather(x, kept, -2);
  Shape axes = axis_range(0, x.rank() - 2);
  axes.append(Shape{-4, -2, -3, -1});
  const Value minors = permute(gather(rows, kept, -1), axes);
  return minors.apply("determinant") * graph.constant(Tensor::of({order, order}, signs));
}

/// Both factors come from the same LU factors, so the error of a tiny pivot cancels.
Value cofactors_from_inverse(Value x) {
  const Values parts = x.graph().add("log_determinant", {x}, {}, 2);
  return unsqueeze(parts[0] * parts[1].apply("exp"), {-2, -1}) *
         x.apply("matrix_inverse", {{"adjoint", true}});
}

/// Minors serve singular matrices too, but their work grows with the fifth power of the order.
Value determinant_gradient(const Backward& node) {
  constexpr std::int64_t largest_by_minors = 4;
  const Value x = cast_to(node.input(0), DType::float64);
  if (x.dim(-1) == 0) {
    return {};
  }
  const Value cofactors =
      x.dim(-1) <= largest_by_minors ? cofactors_from_minors(x) : cofactors_from_inverse(x);
  return unsqueeze(node.grad(0), {-2, -1}) * cast_to(cofactors, node.input(0).dtype());
}

}  // namespace

OPDOCK_REGISTER(determinant, registry) {
  registry.op("determinant", "The determinant of each matrix in the last two axes")
      .infer(infer_determinant)
      .kernel(run_determinant)
      .gradient(determinant_gradient);
}

}  // namespace opdock::ops
