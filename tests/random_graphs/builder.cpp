#include "builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/runtimes.hpp"

namespace opdock::test {
namespace {

std::vector<Tensor> evaluate(const StepSpec& step, const Terms& inputs, std::size_t run) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const Term input : inputs) {
    tensors.push_back(input ? input.samples()[run] : Tensor());
  }
  while (!tensors.back()) {
    tensors.pop_back();
  }
  return plain_runtime()
      .factory()
      .op(step.op)
      .set_properties(step.properties)
      .bind(std::move(tensors), {}, step.outputs.size())
      .run_all();
}

DType any_dtype(Random& random) {
  return random.one_in(5) ? random.one_of({DType::float64, DType::float64, DType::float16,
                                           DType::int32, DType::int64})
                          : DType::float32;
}

}  // namespace

Builder::Builder(std::uint64_t seed)
    : Random(seed),
      dtype_(any_dtype(*this)),
      symbols_(one_of({Symbols::none, Symbols::none, Symbols::batch, Symbols::any, Symbols::any})),
      common_size_(between(2, 5)),
      has_unbounded_data_(is_float(dtype_) && one_in(10)) {}

Terms Builder::add(const std::string& op, const Terms& inputs, const Properties& properties,
                   std::size_t output_count) {
  constexpr std::int64_t most_elements = 30000;
  StepSpec& step = spec_.steps.emplace_back(StepSpec{op, {}, properties, {}});
  for (const Term input : inputs) {
    step.inputs.push_back(input ? std::optional(input.index) : std::nullopt);
  }
  Terms outputs;
  while (outputs.size() < output_count) {
    step.outputs.push_back(outputs.emplace_back(add_source({})).index);
  }
  for (std::size_t run = 0; run < run_count; ++run) {
    std::vector<Tensor> results;
    try {
      results = evaluate(step, inputs, run);
    } catch (const Error&) {
      throw InvalidStep();
    }
    for (std::size_t index = 0; index < output_count; ++index) {
      require(results[index].size() <= most_elements, "a tensor would cost too much time");
      spec_.values[step.outputs[index]].samples[run] = results[index];
    }
  }
  return outputs;
}

Term Builder::binary(const std::string& op, Term left, Term right) {
  const bool swaps = op == "sub" ? mutates() : op != "div" && op != "power" && one_in(2);
  return swaps ? add(op, {right, left}) : add(op, {left, right});
}

Term Builder::fetch(Term value) {
  spec_.values[value.index].is_fetched = true;
  return value;
}

std::int64_t Builder::size() {
  if (one_in(2)) {
    return common_size_;
  }
  if (one_in(60)) {
    return 0;
  }
  return one_in(12) ? one_of({8, 9, 16, 17, 33}) : between(1, 6);
}

Extents Builder::varied(const Shape& shape, const Shape& fixed_axes) {
  Shape other = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_fixed = std::ranges::any_of(fixed_axes, [&](std::int64_t fixed) {
      return normalize_axis(fixed, shape.size()) == axis;
    });
    const bool varies =
        symbols_ == Symbols::any ? one_in(2) : symbols_ == Symbols::batch && axis == 0;
    if (varies && !is_fixed) {
      other[axis] = one_in(5) ? one_of({0, 1, 1}) : shape[axis] + one_of({1, 1, 2});
    }
  }
  return {shape, other};
}

Extents Builder::part_of(const Extents& whole) {
  Extents part;
  for (auto axis = static_cast<std::size_t>(below(whole[0].size() + 1)); axis < whole[0].size();
       ++axis) {
    const bool repeats = one_in(2);
    part[0].push_back(repeats ? 1 : whole[0][axis]);
    part[1].push_back(repeats || (symbols_ == Symbols::any && one_in(6)) ? 1 : whole[1][axis]);
  }
  return part;
}

Term Builder::add_source(ValueSpec value) {
  spec_.values.push_back(std::move(value));
  return {this, spec_.values.size() - 1};
}

Term Builder::as_noise(Term value) {
  spec_.values[value.index].is_noise = is_float(value.dtype());
  return value;
}

Term Builder::feed(const Samples& samples) {
  Shape declared = samples[0].shape();
  for (std::size_t axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] != samples[1].dims()[axis] || (symbols_ == Symbols::any && one_in(4))) {
      declared[axis] = unknown_dim;
    }
  }
  return add_source({Source::input, samples, declared});
}

Term Builder::feed_unsized(const Samples& samples) {
  return add_source({Source::input, samples, Shape::filled(samples[0].rank(), unknown_dim)});
}

Tensor Builder::noise(const Shape& shape, DType dtype, Interval range) {
  const Tensor numbers(DType::float64, shape);
  for (double& number : numbers.values<double>()) {
    number = is_float(dtype) ? uniform(range.low, range.high)
                             : static_cast<double>(between(range.low < 0 ? -3 : 1, 3));
  }
  return numbers.cast(dtype);
}

Term Builder::input(const Extents& extents, DType dtype, Interval range) {
  return as_noise(feed({noise(extents[0], dtype, range), noise(extents[1], dtype, range)}));
}

Term Builder::data(const Extents& extents) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Term x = input(extents, dtype_);
  for (const Tensor& sample : x.samples()) {
    for (std::int64_t left = between(1, 3); has_unbounded_data_ && sample.size() > 0 && left > 0;
         --left) {
      const double number = one_of({infinity, -infinity, std::numeric_limits<double>::quiet_NaN()});
      convert(&number, DType::float64, sample.bytes() + (below(sample.size()) * size_of(dtype_)),
              dtype_, 1);
    }
  }
  return x;
}

Term Builder::operand(const Extents& extents, DType dtype, Interval range) {
  return extents[0] == extents[1] && !one_in(3) ? weights(extents[0], dtype, range)
                                                : input(extents, dtype, range);
}

void Builder::begin_pattern(std::optional<std::size_t> mutated_point) {
  mutated_point_ = mutated_point;
  mutation_points_ = 0;
  is_mutated_ = dtype_ != DType::float32;
}

bool Builder::mutates() {
  const std::size_t point = mutation_points_++;
  const bool is_chosen =
      mutated_point_ && (point == *mutated_point_ || (point > *mutated_point_ && one_in(20)));
  is_mutated_ = is_mutated_ || is_chosen;
  return is_chosen;
}

Term Builder::inner(Term value) {
  if (mutates()) {
    fetch(one_in(2) ? value : value.apply("abs"));
  }
  return value;
}

Term Builder::weight(const Tensor& tensor) {
  if (!mutates()) {
    return constant(tensor);
  }
  return one_in(2) ? feed({tensor, tensor}) : add_source({Source::overridden, {tensor, tensor}});
}

Term Builder::weights(const Shape& shape, DType dtype, Interval range) {
  const Term made = as_noise(weight(noise(shape, dtype, range)));
  if (ValueSpec& value = spec_.values[made.index]; value.source != Source::constant) {
    value.samples[1] = noise(shape, dtype, range);
  }
  return made;
}

Term Builder::number(Term x, double value) {
  Shape shape = Shape::filled(one_in(4) ? below(x.rank() + 1) : 0, 1);
  if (mutates()) {
    const std::int64_t miss = below(4);
    if (miss == 0) {
      shape = Shape::filled(x.rank() + 1, 1);
    } else if (miss == 1 && x.rank() > 0) {
      shape = {x.dim(-1)};
    } else {
      value = one_of({(value * 1.02) + 0.01, value + 1});
    }
  }
  std::vector<double> numbers(element_count(shape), value);
  if (numbers.size() > 1) {
    numbers.back() += 1;
  }
  return weight(Tensor::of(shape, numbers).cast(x.dtype()));
}

Term Builder::indices(const Shape& values) {
  return weight(Property(values).cast(one_in(4) ? DType::int32 : DType::int64));
}

}  // namespace opdock::test
