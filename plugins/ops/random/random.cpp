// Random tensors. A seed fixes one stream of numbers, and each call of the node takes the next
// ones.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/categorical.hpp>
#include <opdock/shapes/sizes.hpp>
#include <random>

namespace opdock::ops {
namespace {

/// cos(2 pi turns) for turns from 0 to 1, within 1e-15, by the sine's Taylor series. The branches
/// of std::cos are mispredicted on random angles.
double cosine_of_turns(double turns) {
  const double angle = 2 * std::numbers::pi * (std::abs(turns - 0.5) - 0.25);
  double series = 1;
#pragma GCC unroll 10
  for (int power = 21; power > 1; power -= 2) {
    series = 1 - (series * (angle * angle * (1.0 / (power * (power - 1)))));
  }
  return angle * series;
}

/// SplitMix64, read at any position: it has no state, so the threads do not change the values.
class RandomStream {
 public:
  /// Positions count from the end of the node's last draw. It takes two for each output element.
  explicit RandomStream(const Call& call)
      : start_(call.has("seed") ? seeded_start(call) : mixed(fresh_seed())) {}

  /// A multiple of 2^-bits in [0, 1).
  double fraction(std::int64_t position, unsigned bits = 53) const {
    const std::uint64_t word =
        mixed(start_ + (increment * static_cast<std::uint64_t>(position + 1)));
    return static_cast<double>(word >> (64 - bits)) / static_cast<double>(std::uint64_t{1} << bits);
  }

  /// A standard normal number, by the Box-Muller transform.
  double normal(std::int64_t position) const {
    const double radius = std::sqrt(-2 * std::log(1 - fraction(2 * position)));
    return radius * cosine_of_turns(fraction((2 * position) + 1));
  }

 private:
  static constexpr std::uint64_t increment = 0x9E3779B97F4A7C15;

  static std::uint64_t seeded_start(const Call& call) {
    const std::uint64_t taken = call.advance(2 * static_cast<std::uint64_t>(call.output(0).size()));
    return mixed(std::bit_cast<std::uint64_t>(call.property<double>("seed"))) + (increment * taken);
  }

  static std::uint64_t fresh_seed() {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }

  static std::uint64_t mixed(std::uint64_t word) {
    word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9;
    word = (word ^ (word >> 27U)) * 0x94D049BB133111EB;
    return word ^ (word >> 31U);
  }

  std::uint64_t start_;
};

unsigned significand_bits(DType dtype) {
  switch (dtype) {
    case DType::bfloat16:
      return 8;
    case DType::float16:
      return 11;
    case DType::float32:
      return 24;
    default:
      return 53;
  }
}

void infer_random(const Inference& node) {
  const DType dtype = require_dtype(node.property<DType>("dtype"), is_float);
  node.set_output(0, dtype);
  const Type sizes = node.input(0);
  require(is_integer(sizes.dtype) && node.shape(0).size() == 1,
          "the shape must be a list of integers, but is ", sizes);
  const auto elements =
      sizes.value ? sizes.value.to_vector<std::int64_t>() : sizes.partial_elements();
  if (elements) {
    Shape shape;
    for (const std::int64_t element : *elements) {
      require(element >= 0 || is_symbolic(element), "a size cannot be ", element);
      shape.push_back(dim_of_element(element));
    }
    node.set_output(0, dtype, shape);
  }
}

/// Sets each element of the output to draw(position).
template <class Draw>
void fill_with_draws(const Call& call, const Draw& draw) {
  const TensorView result = call.output(0);
  call.threads().parallel_for(
      result.size(), grain_for(4), [&](std::int64_t begin, std::int64_t end) {
        std::array<double, 256> draws{};
        for (std::int64_t start = begin; start < end; start += std::ssize(draws)) {
          const std::int64_t count = std::min(std::ssize(draws), end - start);
          for (std::int64_t index = 0; index < count; ++index) {
            draws[index] = draw(start + index);
          }
          convert(draws.data(), DType::float64, result.bytes() + (start * size_of(result.dtype())),
                  result.dtype(), count);
        }
      });
}

void run_random_uniform(const Call& call) {
  const RandomStream stream(call);
  const auto low = call.property<double>("low");
  const double width = call.property<double>("high") - low;
  // With no more bits than the dtype holds, a fraction cannot round up to 1.
  const unsigned bits = significand_bits(call.output(0).dtype());
  fill_with_draws(call, [&](std::int64_t at) { return low + (width * stream.fraction(at, bits)); });
}

void run_random_normal(const Call& call) {
  const RandomStream stream(call);
  const auto mean = call.property<double>("mean");
  const auto scale = call.property<double>("scale");
  fill_with_draws(call, [&](std::int64_t at) { return mean + (scale * stream.normal(at)); });
}

/// Turns logits into running sums of their probabilities, up to a common factor.
void accumulate_weights(std::span<double> row, StopCheck& stop) {
  const double largest = *std::ranges::max_element(row);
  double total = 0;
  for (double& entry : row) {
    stop.after(1);
    total += std::exp(entry - largest);
    entry = total;
  }
  require(std::isfinite(total), "a row of logits holds NaN or +infinity, or only -infinity");
}

void run_categorical(const Call& call) {
  const RandomStream stream(call);
  const std::int64_t classes = call.input(0).dim(1);
  const std::int64_t samples = call.output(0).dim(1);
  Buffer<double> sums = buffer_of<double>(call.input(0));
  StopCheck stop;
  for (std::int64_t start = 0; start < std::ssize(sums); start += classes) {
    accumulate_weights(std::span(sums).subspan(start, classes), stop);
  }
  fill_with_draws(call, [&](std::int64_t position) {
    const double* row = &sums[position / samples * classes];
    const double drawn = stream.fraction(position) * row[classes - 1];
    return static_cast<double>(std::upper_bound(row, row + classes - 1, drawn) - row);
  });
}

/// The node's properties, with this dtype in place of its own.
Properties with_dtype(const Decomposition& node, DType dtype) {
  Properties properties = node.properties();
  std::erase_if(properties, [](const NamedProperty& entry) { return entry.name == "dtype"; });
  properties.push_back({"dtype", dtype});
  return properties;
}

DType result_dtype(const Decomposition& node) {
  return node.property_or("dtype", node.input(0).dtype());
}

Value decompose_bernoulli(const Decomposition& node) {
  const Value chance = node.input(0);
  const DType dtype =
      is_half(require_dtype(chance.dtype(), is_float)) ? DType::float32 : chance.dtype();
  const Value drawn =
      node.add("random_uniform", {chance.apply("shape_of")}, with_dtype(node, dtype));
  return cast_to(node.add("less", {drawn, cast_to(chance, dtype)}), result_dtype(node));
}

OpBuilder& seeded(OpBuilder& op, const Property& default_dtype = {}) {
  return op.property("dtype", PropertyKind::dtype, default_dtype)
      .property("seed", PropertyKind::real);
}

struct Distribution {
  const char* op;
  const char* summary;
  const char* location;  ///< the property that is 0 by default
  const char* scale;     ///< the property that is 1 by default
  void (*kernel)(const Call&);
};

void define_distribution(Registry& registry, const Distribution& distribution) {
  const std::string name = distribution.op;
  OpBuilder& sized = seeded(registry.op(name, distribution.summary), DType::float32)
                         .inputs({"shape"})
                         .trait(Trait::random)
                         .infer(infer_random)
                         .kernel(distribution.kernel);
  OpBuilder& like =
      seeded(registry.op(name + "_like", name + " in the shape, and by default the dtype, of x"))
          .decompose([name](const Decomposition& node) {
            return node.add(name, {node.input(0).apply("shape_of")},
                            with_dtype(node, result_dtype(node)));
          });
  for (OpBuilder* op : {&sized, &like}) {
    op->property(distribution.location, 0.0).property(distribution.scale, 1.0);
  }
}

}  // namespace

OPDOCK_REGISTER(random, registry) {
  define_distribution(registry, {"random_uniform",
                                 "Random numbers from low up to high; a seed fixes their sequence",
                                 "low", "high", run_random_uniform});
  define_distribution(registry,
                      {"random_normal", "Normally distributed numbers; a seed fixes their sequence",
                       "mean", "scale", run_random_normal});
  seeded(registry.op("random_bernoulli", "1 with probability x, else 0"))
      .decompose(decompose_bernoulli);
  seeded(registry.op("random_categorical", "Classes drawn from the softmax of each row of logits"),
         DType::int64)
      .inputs({"logits"})
      .property("samples", 1)
      .at_least(0)
      .trait(Trait::random)
      .infer(infer_categorical_samples)
      .kernel(run_categorical)
      .zero_gradient();
}

}  // namespace opdock::ops
