#include "prologue.hpp"

#include <algorithm>
#include <cmath>
#include <opdock/fusion/node_queries.hpp>

#include "simd/layers.hpp"

namespace opdock::cpu {
namespace {

/// Whether a value has size 1 on all axes from `first` on but the last, and fits x's channels.
bool varies_by_channel(Value value, std::size_t first, Value x) {
  const Type type = value.type();
  const Shape& dims = type.shape;
  return type.ranked && dims.size() > first && dims.size() <= x.rank() && is_known(dims.back()) &&
         dims.back() == x.shape().back() && element_count(dims.slice(first, dims.size() - 1)) == 1;
}

/// Walks back from a layer's input over nodes whose result nothing else reads.
class PrologueMatcher {
 public:
  explicit PrologueMatcher(Value input) : input_(input), rest_(input) {}

  Value rest() const { return rest_; }

  void take_bound(const char* op, float& bound) {
    const Node node = next(op);
    for (std::size_t side = 0; node && side < 2; ++side) {
      const Value limit = node.input(side);
      if (limit.is_constant() && limit.constant().size() == 1 &&
          !std::isnan(limit.constant().scalar<float>()) && step_to(node.input(1 - side))) {
        bound = limit.constant().scalar<float>();
        return;
      }
    }
  }

  void take_lower_bound(float& bound) {
    const Node relu = next("relu");
    if (!relu) {
      take_bound("maximum", bound);
    } else if (!std::isnan(relu.property<float>("cutoff")) && step_to(relu.input(0))) {
      bound = relu.property<float>("cutoff");
    }
  }

  void take_constants(const char* op, std::vector<float>& numbers) {
    const Node node = next(op);
    for (std::size_t side = node.is("sub") ? 1 : 0; node && side < 2; ++side) {
      const Value constant = node.input(side);
      if (constant.is_constant() && varies_by_channel(constant, 0, input_) &&
          step_to(node.input(1 - side))) {
        numbers = constant.constant().to_vector<float>();
        return;
      }
    }
  }

  Value take_gate() {
    const Node node = next("mul");
    for (std::size_t side = 0; node && side < 2; ++side) {
      const Value gate = node.input(side);
      if (varies_by_channel(gate, 1, input_) && gate.rank() == input_.rank() &&
          step_to(node.input(1 - side))) {
        return gate;
      }
    }
    return {};
  }

 private:
  Node next(const char* op) const {
    const Node node = rest_.producer();
    return node.is(op) && (rest_ == input_ || rest_.only_user()) ? node : Node();
  }

  /// Only if no channel or axis is broadcast.
  bool step_to(Value operand) {
    const Type type = operand.type();
    const bool fits = type.ranked && type.shape.size() == input_.rank() &&
                      type.shape.back() == input_.shape().back();
    rest_ = fits ? operand : rest_;
    return fits;
  }

  Value input_;
  Value rest_;
};

}  // namespace

std::optional<Prologue> find_concatenation(Value input, Index multiple) {
  const Node joiner = input.producer();
  if (!joiner.is("concat") ||
      normalize_axis(joiner.property<Index>("axis"), input.rank()) + 1 != input.rank()) {
    return std::nullopt;
  }
  const Values parts = joiner.inputs();
  for (const Value& part : parts) {
    const Shape shape = part.type().shape;
    if (shape.empty() || (&part != &parts.back() && multiple > 1 &&
                          (!is_known(shape.back()) || shape.back() % multiple != 0))) {
      return std::nullopt;
    }
  }
  return Prologue{parts};
}

std::optional<Prologue> find_prologue(Value input) {
  if (input.type().shape.size() < 2) {
    return std::nullopt;
  }
  if (!is_known(input.shape().back())) {
    return find_concatenation(input);
  }
  PrologueMatcher matcher(input);
  ChannelArithmetic arithmetic;
  const Value gate = matcher.take_gate();
  if (!gate) {
    matcher.take_bound("minimum", arithmetic.clamp.high);
    matcher.take_lower_bound(arithmetic.clamp.low);
    matcher.take_constants("add", arithmetic.bias);
    matcher.take_constants("mul", arithmetic.scale);
    matcher.take_constants("sub", arithmetic.mean);
  }
  const Value rest = matcher.rest();
  const std::optional<Prologue> joined =
      rest == input || rest.only_user() ? find_concatenation(rest) : std::nullopt;
  if (!joined && rest == input) {
    return std::nullopt;
  }
  return Prologue{joined ? joined->parts : Values{rest}, gate, arithmetic};
}

void ChannelArithmetic::apply(const Kernels& kernels, const RowSource& source, Index first,
                              Index count, float* to, Index to_stride) const {
  const Index image_rows = element_count(source.dims.subspan(1, source.dims.size() - 2));
  for (Index row = first; row < first + count;) {
    const Index image = row / image_rows;
    const Index end =
        source.gate ? std::min(first + count, (image + 1) * image_rows) : first + count;
    Index channel = 0;
    for (const opdock_tensor* raw : source.parts) {
      const TensorView part(raw);
      const Index channels = part.dim(-1);
      const auto own = [&](const std::vector<float>& numbers) {
        return numbers.empty() ? nullptr : numbers.data() + channel;
      };
      const float* factors = own(scale);
      if (source.gate) {
        factors =
            source.gate.data<float>() + (image % source.gate.dim(0) * source.dims.back()) + channel;
      }
      const Index part_row = part.dim(0) == source.dims[0] ? row : row % image_rows;
      kernels.copy_rows({part.data<float>() + (part_row * channels), end - row, channels,
                         to + ((row - first) * to_stride) + channel, to_stride, own(mean), factors,
                         own(bias), clamp});
      channel += channels;
    }
    row = end;
  }
}

}  // namespace opdock::cpu
