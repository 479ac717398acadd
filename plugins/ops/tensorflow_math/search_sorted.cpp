// Binary search in sorted rows.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "../common/dtypes.hpp"
#include "definitions.hpp"

namespace opdock::ops {
namespace {

void infer_search(const Inference& node) {
  supported(node.dtype(0), is_number);
  supported(node.dtype(1), is_number);
  const DType dtype = supported(node.property<DType>("dtype"), Integers::contains);
  node.set_output(0, dtype);
  const Shape sorted = node.shape(0);
  const Shape values = node.shape(1);
  require(sorted.size() == 1 ||
              (sorted.size() == 2 && values.size() == 2 && may_equal(sorted[0], values[0])),
          "values of shape ", values, " do not fit sorted rows of shape ", sorted);
  node.set_output(0, dtype, values);
}

template <class Wide>
void search_in(const Call& call) {
  const std::vector<Wide> sorted = call.input(0).to_vector<Wide>();
  const std::vector<Wide> values = call.input(1).to_vector<Wide>();
  const std::int64_t length = call.input(0).dim(-1);
  const std::int64_t per_row =
      call.input(0).rank() == 1 ? std::ssize(values) : call.input(1).dim(1);
  const auto right = call.property<bool>("right");
  std::vector<std::int64_t> positions(values.size());
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    const Wide* row = sorted.data() + (index / per_row * length);
    const Wide* place = right ? std::upper_bound(row, row + length, values[index])
                              : std::lower_bound(row, row + length, values[index]);
    positions[index] = place - row;
  }
  const TensorView output = call.output(0);
  convert(positions.data(), DType::int64, output.bytes(), output.dtype(), positions.size());
}

void run_search(const Call& call) {
  const DType dtype = call.input(0).dtype();
  if (is_float(dtype) || dtype != call.input(1).dtype()) {
    search_in<double>(call);
  } else {
    (is_signed_integer(dtype) ? search_in<std::int64_t> : search_in<std::uint64_t>)(call);
  }
}

}  // namespace

void define_search_sorted(Registry& registry) {
  registry
      .op("search_sorted",
          "The first, or with `right` the last, place for each value in a sorted vector, or in its "
          "own row of a matrix")
      .inputs({"sorted", "values"})
      .property("right", false)
      .property("dtype", PropertyKind::dtype, DType::int32)
      .infer(infer_search)
      .kernel(run_search)
      .zero_gradient();
}

}  // namespace opdock::ops
