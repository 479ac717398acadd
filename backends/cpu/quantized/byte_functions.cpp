#include "byte_functions.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <opdock/fusion/clamp.hpp>

namespace opdock::cpu::quantized {
namespace {

/// The rest of a longer chain gets a table of its own.
constexpr std::size_t max_function_values = 48;

/// Runs the node's portable kernel on other inputs. Gives nothing if that fails, as a plugin's op
/// may for numbers that the model never makes.
Tensor evaluate_with(Node node, const Values& constants) {
  Node copy;
  Tensor numbers;
  try {
    const Graph graph = node.output().graph();
    const Value result =
        graph.add(std::string(node.op()), constants, node.properties().properties());
    copy = result.producer();
    numbers = copy ? copy.evaluate().front() : Tensor(result.constant());
  } catch (const Error&) {
    numbers = {};
  }
  if (copy) {
    copy.prune();
  }
  return numbers;
}

ByteTable identity_table() {
  ByteTable table;
  std::iota(table.begin(), table.end(), 0);
  return table;
}

}  // namespace

ByteFunctions::ByteFunctions(Value source) : values_{source} {
  const ByteTable bytes = identity_table();
  cases_.emplace_back(source.dtype(), Shape{std::ssize(bytes)});
  std::memcpy(cases_.front().bytes(), bytes.data(), bytes.size());
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t index = 0; index < values_.size(); ++index) {
    for (const Node user : values_[index].users()) {
      if (values_.size() < max_function_values && is_function(user) &&
          !is_among_first(values_.size(), user.output())) {
        add_function(user);
      }
    }
  }
}

void ByteFunctions::add_function(Node node) {
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    if (const auto found = std::ranges::find(values_, input); found != values_.end()) {
      input = input.graph().constant(cases_[found - values_.begin()]);
    }
  }
  if (Tensor numbers = evaluate_with(node, inputs)) {
    values_.push_back(node.output());
    cases_.push_back(std::move(numbers));
  }
}

bool ByteFunctions::is_among_first(std::size_t count, Value value) const {
  return std::ranges::count(std::span(values_).first(count), value) != 0;
}

bool ByteFunctions::is_function(Node node) const {
  const bool maps_floats = node.is_open() && node.is_elementwise() && !node.has(Trait::random) &&
                           node.output().type().dtype == DType::float32;
  // A number of a higher rank would add axes.
  const std::size_t rank = values_.front().type().shape.size();
  return (maps_floats || constant_quant_params(node)) &&
         std::ranges::all_of(node.inputs(), [&](Value input) {
           return !input || is_among_first(values_.size(), input) ||
                  (input.is_constant() && input.constant().size() == 1 &&
                   (!maps_floats || input.rank() <= rank));
         });
}

bool ByteFunctions::is_read_only_by_first(std::size_t count, Value value) const {
  return !value.is_output() && std::ranges::all_of(value.users(), [&](Node user) {
    return is_among_first(count, user.output());
  });
}

Values ByteFunctions::results() const {
  Values found;
  Values kept_floats;
  for (std::size_t index = values_.size(); index-- > 1;) {
    const Value value = values_[index];
    const bool feeds_kept_float = std::ranges::any_of(value.users(), [&](Node user) {
      return std::ranges::count(kept_floats, user.output()) != 0;
    });
    if (feeds_kept_float || !is_read_only_by_first(values_.size(), value)) {
      (is_8_bit(value.dtype()) ? found : kept_floats).push_back(value);
    }
  }
  std::ranges::reverse(found);
  return found;
}

Value ByteFunctions::sole_result() const {
  std::size_t last = values_.size() - 1;
  const auto is_hidden = [&](Value value) { return is_read_only_by_first(last + 1, value); };
  while (last > 0 && !(is_8_bit(values_[last].dtype()) &&
                       std::ranges::all_of(std::span(values_).first(last), is_hidden))) {
    --last;
  }
  return values_[last];
}

std::optional<ByteTable> ByteFunctions::table_of(Value result) const {
  const Tensor& cases = cases_[std::ranges::find(values_, result) - values_.begin()];
  ByteTable table;
  std::memcpy(table.data(), cases.bytes(), table.size());
  const bool is_source = table == identity_table() && cases.dtype() == cases_.front().dtype();
  return is_source ? std::nullopt : std::optional(table);
}

std::optional<QuantizedBinary> QuantizedBinary::at(Node node, const QuantizedKernels& kernels) {
  return at(node, node.input(0), node.input(1), kernels);
}

std::optional<QuantizedBinary> QuantizedBinary::at(Node node, Value left, Value right,
                                                   const QuantizedKernels& kernels) {
  if (!node.is("add") && !node.is("mul")) {
    return std::nullopt;
  }
  const auto params_of = [](Node found, const char* op) {
    const auto params = found.is(op) ? constant_quant_params(found) : std::nullopt;
    return params && has_ordinary_scale(*params) ? params : std::nullopt;
  };
  const FusedClamp clamp = find_clamp(node.output());
  const std::optional<QuantParams> first = params_of(left.producer(), "dequantize");
  const std::optional<QuantParams> second = params_of(right.producer(), "dequantize");
  const std::optional<QuantParams> result = params_of(clamp.result.only_user(), "quantize");
  if (!first || !second || !result) {
    return std::nullopt;
  }
  // Quantisation keeps the order of numbers, so the clamp can follow it.
  const std::array<float, 2> bounds{clamp.low, clamp.high};
  std::array<std::uint8_t, 2> bytes{};
  kernels.quantize(bounds.data(), 2, {result->scale, result->zero_point}, bytes.data());
  const ByteOperator op = node.is("add") ? ByteOperator::add : ByteOperator::mul;
  return QuantizedBinary{left.producer().input(0),
                         right.producer().input(0),
                         {op, *first, *second, *result, bytes[0], bytes[1]},
                         clamp.result.only_user().output()};
}

}  // namespace opdock::cpu::quantized
