// Binary search in sorted rows.
#include <algorithm>
#include <array>
#include <cstdint>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

void infer_search(const Inference& node) {
  require_dtype(node.dtype(0), is_number);
  require_dtype(node.dtype(1), is_number);
  const DType dtype = require_dtype(node.property<DType>("dtype"), Integers::contains);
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
  const Elements<Wide> sorted(call.input(0));
  const TensorView values = call.input(1);
  const std::int64_t length = call.input(0).dim(-1);
  const std::int64_t per_row = call.input(0).rank() == 1 ? values.size() : values.dim(1);
  const auto right = call.property<bool>("right");
  const auto search_range = [&](std::int64_t begin, std::int64_t end) {
    std::array<Wide, chunk_length> chunk;
    std::array<std::int64_t, chunk_length> positions;
    for (std::int64_t first = begin; first < end; first += chunk_length) {
      const std::int64_t count = std::min(chunk_length, end - first);
      read_elements(values, first, count, chunk.data());
      for (std::int64_t index = 0; index < count; ++index) {
        const Wide* row = sorted.data() + ((first + index) / per_row * length);
        const Wide* place = right ? std::upper_bound(row, row + length, chunk[index])
                                  : std::lower_bound(row, row + length, chunk[index]);
        positions[index] = place - row;
      }
      write_elements(positions.data(), count, call.output(0), first);
    }
  };
  call.threads().parallel_for(values.size(), grain_for(16), search_range);
}

void run_search(const Call& call) {
  const DType dtype = call.input(0).dtype();
  if (is_half(dtype) || dtype != call.input(1).dtype()) {
    search_in<double>(call);
  } else {
    dispatch<Numbers>(dtype, [&]<class T>() { search_in<T>(call); });
  }
}

}  // namespace

OPDOCK_REGISTER(search_sorted, registry) {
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
