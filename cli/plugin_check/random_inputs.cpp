#include "random_inputs.hpp"

#include <array>
#include <string>

namespace opdock::cli::checker {
namespace {

struct Interval {
  double low;
  double high;
};

double random_float(std::size_t range, Random& random) {
  constexpr std::array<Interval, range_count> intervals{{{-2, 2}, {0.1, 0.9}, {1.1, 3}, {-8, 8}}};
  const auto [low, high] = intervals.at(range);
  return low + ((high - low) * static_cast<double>(random()) / Random::max());
}

/// They often stand for indices, axes or sizes, so they are small.
std::int64_t random_integer(std::size_t range, std::int64_t position, Random& random) {
  const auto draw = static_cast<std::int64_t>(random());
  const std::array<std::int64_t, range_count> choices{draw % 2, 1 + (draw % 3), position % 5,
                                                      (draw % 7) - 2};
  return choices.at(range);
}

}  // namespace

Tensor random_tensor(DType dtype, const Shape& shape, const Ranges& ranges, Random& random) {
  const std::int64_t count = element_count(shape);
  if (dtype == DType::complex64) {
    const auto parts =
        std::make_shared<Tensor>(random_tensor(DType::float32, {2 * count}, ranges, random));
    return Tensor::wrap(dtype, shape, parts->bytes(), parts);
  }
  Tensor numbers(DType::float64, shape);
  Tensor texts = dtype == DType::string ? Tensor(dtype, shape) : Tensor();
  auto* elements = numbers.data<double>();
  for (std::int64_t index = 0; index < count; ++index) {
    elements[index] = is_float(dtype)
                          ? random_float(ranges.floats, random)
                          : static_cast<double>(random_integer(ranges.integers, index, random));
    if (texts) {
      texts.set_string(index, message(elements[index]));
    }
  }
  return texts ? texts : numbers.cast(dtype);
}

std::vector<Property> candidate_values(const PropertySpec& spec) {
  using Reals = std::vector<double>;
  using Texts = std::vector<std::string>;
  switch (spec.kind) {
    case PropertyKind::boolean:
      return {true, false};
    case PropertyKind::integer:
      return {2, 1, 0, 3, -1, 4};
    case PropertyKind::real:
      return {0.7, 1.6, -0.6, spec.minimum.value_or(0) + 2.3};
    case PropertyKind::string:
      return spec.choices.empty() && spec.required
                 ? std::vector<Property>{"1"}
                 : std::vector<Property>(spec.choices.begin(), spec.choices.end());
    case PropertyKind::dtype:
      return {DType::float32, DType::float64, DType::int64, DType::uint8, DType::string};
    case PropertyKind::integers:
      return {Shape{1},       Shape{0},          Shape{2},          Shape{-1},
              Shape{1, 0},    Shape{1, 1},       Shape{2, 2},       Shape{2, 3},
              Shape{0, 2, 1}, Shape{1, 1, 1, 1}, Shape{0, 1, 1, 0}, Shape{1, 2, 2, 1}};
    case PropertyKind::reals:
      return {Reals{0.7}, Reals{0.5, 1.5}, Reals{0.25, 0.5, 2}};
    case PropertyKind::strings:
      return {spec.choices.empty() ? Texts{"0", "1"} : Texts{spec.choices.back()}};
    case PropertyKind::tensor:
      return {Tensor::of(0.7F), Tensor::of<float>({2}, {0.5F, 1.5F}), Shape{0, 1}};
    case PropertyKind::graph:
      break;
  }
  return {};
}

}  // namespace opdock::cli::checker
