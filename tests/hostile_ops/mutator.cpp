#include "mutator.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace opdock::test {
namespace {

using Entries = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::array usual_dtypes{DType::float32, DType::float32, DType::int64, DType::int32};
constexpr std::array<std::int64_t, 14> odd_sizes{
    0, 0, 0, 1, 1, 2, 3, 5, 17, 70, 1LL << 20, 1LL << 31, 1LL << 40, 1LL << 55};
constexpr std::array words{"",      "a",  "a b  c",     "-1.5e3",  "\xff\xc3", "(a*)*b", "[",
                           "ij,jk", "ii", "...i->i...", "i,i->ii", "add",      "int8",   "Tanh"};

Entries numbers_of(TensorView tensor) {
  return is_convertible(tensor.dtype()) && tensor.size() > 0 ? tensor.to_vector<double>()
                                                             : Entries{1, 0, 2};
}

/// The numbers, repeated to fill the shape. For strings they choose among the words.
Tensor filled_with(const Entries& numbers, DType dtype, const Shape& shape) {
  if (is_container(dtype)) {
    const std::vector<Tensor> items(numbers.size() % (dtype == DType::optional ? 2 : 4),
                                    filled_with(numbers, DType::float32, shape));
    return Tensor::container(dtype, items);
  }
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    const double number = numbers[index % numbers.size()];
    std::byte* element = tensor.bytes() + (index * size_of(dtype));
    if (is_convertible(dtype)) {
      convert(&number, DType::float64, element, dtype, 1);
    } else if (dtype == DType::string) {
      tensor.set_string(index, words[Tensor::of(number).scalar<std::uint8_t>() % words.size()]);
    } else {
      *element = std::byte{number > 0};
    }
  }
  return tensor;
}

/// The input with its numbers in another dtype or shape. A large one is left to the graph to make.
void remake(HostileInput& input, const Entries& numbers, DType dtype, const Shape& shape) {
  constexpr double most_elements = 5000;
  double count = 1;
  double extent = 16;
  for (const std::int64_t size : shape) {
    count *= static_cast<double>(size);
    extent *= static_cast<double>(std::max<std::int64_t>(size, 1));
  }
  const bool fits = count <= most_elements && extent < 0x1p63 && shape.size() <= 64;
  input.tensor = filled_with(numbers, dtype, fits ? shape : Shape{});
  input.shape = is_container(dtype) ? input.tensor.shape() : shape;
}

void reshape_input(HostileInput& input, const Shape& shape) {
  if (input.tensor && shape != input.shape) {
    remake(input, numbers_of(input.tensor), input.tensor.dtype(), shape);
  }
}

void change_equal_dtypes(HostileCall& call, DType from, DType to) {
  for (HostileInput& input : call.inputs) {
    if (input.tensor && input.tensor.dtype() == from) {
      remake(input, numbers_of(input.tensor), to, Shape(input.shape));
    }
  }
}

}  // namespace

double Mutator::extreme_integer() {
  constexpr std::array magnitudes{64.0,   4000.0, 0x1p20, 0x1p31 - 1, 0x1p31,
                                  0x1p32, 0x1p40, 0x1p62, 0x1p63};
  const double magnitude = one_of(magnitudes);
  return one_in(3) ? -magnitude : magnitude;
}

double Mutator::number(bool is_real) {
  constexpr std::array reals{0.5,      -0.25,     1e-30,
                             5e-324,   3e38,      -1e300,
                             infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
  if (is_real && one_in(2)) {
    return one_of(reals);
  }
  return one_in(3) ? extreme_integer() : static_cast<double>(below(8)) - 2;
}

DType Mutator::any_dtype() {
  const DType dtype = one_in(3) ? one_of(usual_dtypes) : one_of(detail::dtype_names).dtype;
  return dtype == DType::graph ? DType::string : dtype;
}

Shape Mutator::small_shape(std::size_t rank, std::int64_t usual_size) {
  Shape shape = Shape::filled(rank, usual_size);
  for (std::int64_t& size : shape) {
    size = one_in(6) ? static_cast<std::int64_t>(below(5)) : size;
  }
  return shape;
}

HostileInput Mutator::invented_input(DType dtype, const Shape& shape) {
  Entries numbers(1 + below(4));
  for (double& entry : numbers) {
    entry = static_cast<double>(below(3));
  }
  HostileInput input{.passing = static_cast<Passing>(below(4))};
  remake(input, numbers, dtype, shape);
  return input;
}

Property Mutator::invented_property(const PropertySpec& spec, TensorView before) {
  const bool is_real = spec.kind == PropertyKind::real || spec.kind == PropertyKind::reals;
  const DType dtype = is_real ? DType::float64 : DType::int64;
  Entries numbers = before ? numbers_of(before) : Entries{1};
  const std::int64_t length =
      before && !one_in(4) ? before.size() : static_cast<std::int64_t>(below(5));
  if (before || one_in(2)) {
    const std::size_t changed = below(numbers.size());
    numbers[changed] = number(is_real);
  }
  switch (spec.kind) {
    case PropertyKind::boolean:
      return one_in(2);
    case PropertyKind::integer:
    case PropertyKind::real:
      return filled_with(numbers, dtype, {});
    case PropertyKind::integers:
    case PropertyKind::reals:
      return filled_with(numbers, dtype, {length});
    case PropertyKind::string:
      return spec.choices.empty() ? one_of(words) : one_of(spec.choices);
    case PropertyKind::strings:
      return filled_with(numbers, DType::string, {length});
    case PropertyKind::dtype:
      return one_in(20) ? DType::graph : any_dtype();
    case PropertyKind::tensor:
      return before && one_in(2) ? filled_with(numbers, before.dtype(), before.shape())
                                 : invented_input(any_dtype(), Shape::filled(length % 3, 1)).tensor;
    default:
      return {};
  }
}

HostileCall Mutator::invented(const OpInfo& op) {
  HostileCall call{&op};
  const DType dtype = one_in(3) ? any_dtype() : one_of(usual_dtypes);
  const std::size_t rank = below(5);
  const auto size = static_cast<std::int64_t>(1 + below(3));
  for (const std::string& name : op.inputs) {
    const bool is_absent = name.find('?') != std::string::npos && one_in(2);
    for (std::size_t copies = name.ends_with("...") ? 1 + below(3) : 1; copies > 0; --copies) {
      const bool is_list = !call.inputs.empty() && one_in(4);
      const Shape shape = small_shape(is_list ? below(2) : rank, size);
      call.inputs.push_back(is_absent ? HostileInput()
                                      : invented_input(is_list ? DType::int64 : dtype, shape));
    }
  }
  for (const PropertySpec& spec : op.properties) {
    if (spec.kind != PropertyKind::graph && (spec.required || one_in(6))) {
      call.properties.push_back({spec.name, invented_property(spec, {})});
    }
  }
  call.outputs = std::min(op.min_outputs + below(2), op.max_outputs);
  call.wiring = below(16);
  return call;
}

HostileCall Mutator::mutated(HostileCall call) {
  if (!one_in(4)) {
    change_equal_dtypes(call, DType::float64, DType::float32);  // What the backends take.
  }
  for (std::size_t changes = 1 + below(3); changes > 0; --changes) {
    change(call);
  }
  if (one_in(2)) {
    for (HostileInput& input : call.inputs) {
      input.passing = static_cast<Passing>(one_in(8) ? 3 : below(3));
    }
  }
  return call;
}

void Mutator::change(HostileCall& call) {
  const std::size_t choice = below(12);
  HostileInput* input = call.inputs.empty() ? nullptr : &call.inputs[below(call.inputs.size())];
  if (choice < 3 && !call.build && !call.op->properties.empty()) {
    change_property(call);
  } else if (input == nullptr || !input->tensor || choice == 3) {
    change_input_list(call);
  } else if (choice == 4) {
    change_equal_dtypes(call, input->tensor.dtype(), any_dtype());
  } else if (choice < 8 && choice > 4) {
    change_equal_sizes(call);
  } else {
    change_input(*input);
  }
}

void Mutator::change_input(HostileInput& input) {
  Entries numbers = numbers_of(input.tensor);
  DType dtype = input.tensor.dtype();
  Shape shape = input.shape;
  const std::size_t choice = below(10);
  if (choice == 0) {
    dtype = any_dtype();
  } else if (choice == 1) {
    const std::size_t axis = below(shape.size() + 1);
    for (std::size_t added = one_in(8) ? 30 : 1; added > 0; --added) {
      shape.insert(axis, 1);
    }
  } else if (choice == 2 && !shape.empty()) {
    shape.erase(below(shape.size()));
  } else if (choice < 5 && !shape.empty()) {
    const std::size_t axis = below(shape.size());
    shape[axis] = one_of(odd_sizes);
  } else if (choice == 5) {
    numbers = {number(is_float(dtype))};
  } else {
    const std::size_t changed = below(numbers.size());
    numbers[changed] = number(is_float(dtype));
  }
  remake(input, numbers, dtype, shape);
}

/// Sizes that must agree are often equal, so changing all of them gets past the op's checks.
void Mutator::change_equal_sizes(HostileCall& call) {
  const Shape model = one_of(call.inputs).shape;
  if (model.empty()) {
    return;
  }
  const std::size_t chosen = below(model.size());
  const std::int64_t size = one_of(odd_sizes);
  const bool only_this_axis = one_in(2);
  for (HostileInput& input : call.inputs) {
    Shape shape = input.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == model[chosen] && (axis == chosen || !only_this_axis)) {
        shape[axis] = size;
      }
    }
    reshape_input(input, shape);
  }
}

void Mutator::change_input_list(HostileCall& call) {
  if (call.build) {
    return;
  }
  const std::size_t position = below(call.inputs.size() + 1);
  if (one_in(3)) {
    call.outputs = std::min(call.op->min_outputs + below(4), call.op->max_outputs);
    call.wiring = below(16);
    return;
  }
  HostileInput input;
  if (one_in(2) && !call.inputs.empty()) {
    input = one_of(call.inputs);
  } else if (!one_in(3)) {
    const DType dtype = one_of(usual_dtypes);
    input = invented_input(dtype, small_shape(below(3), 2));
  }
  call.inputs.resize(std::max(call.inputs.size(), position + 1));
  call.inputs[position] = input;
}

void Mutator::change_property(HostileCall& call) {
  const PropertySpec spec = one_of(call.op->properties);
  const auto found = std::ranges::find(call.properties, spec.name, &NamedProperty::name);
  const Property before = found != call.properties.end() ? found->value : spec.fallback;
  if (found != call.properties.end()) {
    call.properties.erase(found);
  }
  if (spec.kind != PropertyKind::graph && !one_in(10)) {
    call.properties.push_back({spec.name, invented_property(spec, before)});
  }
}

}  // namespace opdock::test
