// TensorFlow's random ops. With a seed, a node's calls give the numbers of TensorFlow's calls on a
// CPU, except for the gamma and Poisson draws, which only share its distributions.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <opdock/compose/dtypes.hpp>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/elements.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <random>
#include <string_view>

#include "random_streams.hpp"

namespace opdock::dialects {
namespace {

Philox stream_for(const Call& call) {
  if (call.has_input(3)) {
    return keyed_stream(call, 3);
  }
  const auto count = static_cast<std::uint64_t>(call.output(0).size());
  // A shuffle takes one word for each item but the last.
  const bool shuffles = call.property<std::string_view>("distribution") == "permutation";
  return reserved_stream(call, shuffles ? (count + 2) / 4 : count * blocks_per_result);
}

/// The Box-Muller transform.
std::array<double, 2> draw_normal_pair(Philox& stream, DType dtype) {
  const DType source = is_half(dtype) ? DType::float32 : dtype;
  const double radius = std::sqrt(-2 * std::log(std::max(draw_fraction(stream, source), 1e-7)));
  const double angle = 2 * std::numbers::pi * draw_fraction(stream, source);
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

/// The draws that one value of the counter starts: 2 for float64, else 4.
void draw_group(Philox stream, std::string_view distribution, DType dtype,
                std::span<double> group) {
  const bool truncates = distribution == "truncated_normal";
  for (std::size_t filled = 0; filled < group.size();) {
    if (distribution == "uniform") {
      group[filled++] = draw_fraction(stream, dtype);
      continue;
    }
    for (const double drawn : draw_normal_pair(stream, dtype)) {
      if (filled < group.size() && (!truncates || std::abs(drawn) < 2)) {
        group[filled++] = drawn;
      }
    }
  }
}

Tensor draw_floats(const Call& call, const Philox& stream, std::string_view distribution) {
  const DType dtype = require_dtype(call.output(0).dtype(), is_float);
  Tensor draws(DType::float64, call.output(0).shape());
  const std::int64_t group = dtype == DType::float64 ? 2 : 4;
  // Rejection needs spare words, of which TensorFlow sets 256 aside for each result.
  const std::int64_t blocks = distribution == "truncated_normal" ? group * 64 : 1;
  const auto draw_groups = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t first = index * group;
      draw_group(stream.skipping(index * blocks), distribution, dtype,
                 draws.values<double>().subspan(first, std::min(group, draws.size() - first)));
    }
  };
  call.threads().parallel_for(divide_rounding_up(draws.size(), group), grain_for(64), draw_groups);
  return draws;
}

/// Without limits, every value of the dtype can occur.
Tensor draw_integers(const Call& call, Philox stream) {
  const DType dtype = require_dtype(call.output(0).dtype(), Integers::contains);
  Tensor draws(DType::uint64, call.output(0).shape());
  StopCheck stop;
  for (std::uint64_t& drawn : draws.values<std::uint64_t>()) {
    stop.after(1);
    drawn = bit_width(dtype) == 64 ? stream.wide() : stream();
  }
  if (call.has_input(1) && draws.size() > 0) {
    const auto low = call.input(1).scalar<std::int64_t>();
    const auto high = call.input(2).scalar<std::int64_t>();
    require(low < high, "the range must rise, but is from ", low, " to ", high);
    const auto start = static_cast<std::uint64_t>(low);
    for (std::uint64_t& drawn : draws.values<std::uint64_t>()) {
      drawn = start + (drawn % (static_cast<std::uint64_t>(high) - start));
    }
  }
  return draws;
}

Tensor draw_permutation(std::int64_t size, Philox stream) {
  Buffer<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  StopCheck stop;
  for (std::int64_t index = 0; index + 1 < size; ++index) {
    stop.after(1);
    std::swap(order[index], order[index + (stream() % (size - index))]);
  }
  return tensor_of(order);
}

double draw_with(double parameter, bool is_gamma, Philox& stream) {
  constexpr double largest = 1e18;
  require(parameter <= largest && (is_gamma ? parameter > 0 : parameter >= 0),
          "the distribution's parameter cannot be ", parameter);
  if (is_gamma) {
    return std::gamma_distribution(parameter)(stream);
  }
  return parameter == 0
             ? 0
             : static_cast<double>(std::poisson_distribution<std::int64_t>(parameter)(stream));
}

Tensor draw_for_each_parameter(const Call& call, bool is_gamma, Philox stream) {
  const Elements<double> parameters(call.input(1));
  Buffer<double> draws(call.output(0).size());
  StopCheck stop;
  for (std::size_t index = 0; index < draws.size(); ++index) {
    stop.after(1);
    draws[index] = draw_with(parameters[index % parameters.size()], is_gamma, stream);
  }
  return tensor_of(draws);
}

bool has_parameters(std::string_view distribution) {
  return distribution == "gamma" || distribution == "poisson";
}

Tensor draw(const Call& call, const Philox& stream) {
  const auto distribution = call.property<std::string_view>("distribution");
  if (distribution == "integer") {
    return draw_integers(call, stream);
  }
  if (distribution == "permutation") {
    return draw_permutation(call.output(0).size(), stream);
  }
  return has_parameters(distribution)
             ? draw_for_each_parameter(call, distribution == "gamma", stream)
             : draw_floats(call, stream, distribution);
}

void infer_draws(const Inference& node) {
  const DType default_value = node.has_input(1) ? node.dtype(1) : DType::float32;
  const DType dtype = require_dtype(node.property_or("dtype", default_value), is_number);
  node.set_output(0, dtype);
  require(is_integer(node.dtype(0)) && node.shape(0).size() == 1,
          "the shape must be a list of integers, but is ", node.input(0));
  const bool appends = has_parameters(node.property<std::string_view>("distribution"));
  const auto set_shape = [&](Shape shape) {
    shape.append(appends ? node.shape(1) : Shape());
    node.set_output(0, dtype, shape);
  };
  if (const auto entries = node.input(0).partial_elements()) {
    set_shape(Shape::filled(entries->size(), unknown_dim));
  }
  const Shape sizes = node.constant(0).to_vector<std::int64_t>();
  require(is_known(sizes), "a size cannot be negative, but got ", list_text(sizes));
  set_shape(sizes);
}

void infer_key(const Inference& node) {
  require_dtype(node.dtype(0), is_integer);
  node.set_output(0, DType::uint64, {1});
  node.set_output(1, DType::uint64, {2});
}

/// Encrypting the seed under a fixed key keeps similar seeds apart.
void run_key(const Call& call) {
  require(call.input(0).shape() == Shape{2}, "the seed must have shape [2], but has ",
          call.input(0).shape());
  const auto seed = call.input(0).to_vector<std::uint64_t>();
  Philox mixer(0x02461E293EC8F720, seed[0], seed[1]);
  call.output(0).data<std::uint64_t>()[0] = mixer.wide();
  call.output(1).data<std::uint64_t>()[0] = 0;
  call.output(1).data<std::uint64_t>()[1] = mixer.wide();
}

[[gnu::cold]] OpBuilder& drawing_from(OpBuilder& op, Philox (*stream)(const Call&)) {
  return op.inputs({"shape", "low?", "high?", "key?", "counter?"})
      .property("distribution", "uniform")
      .one_of(
          {"uniform", "normal", "truncated_normal", "integer", "permutation", "gamma", "poisson"})
      .property("dtype", PropertyKind::dtype)
      .validate([](const PropertyReader& properties) {
        const auto algorithm = properties.property<std::int64_t>("algorithm");
        require(algorithm == 1 || algorithm == 3, ErrorCode::unsupported, "algorithm ", algorithm,
                " is not supported: only 1 (Philox) and 3 (automatic) are");
      })
      .infer(infer_draws)
      .kernel([stream](const Call& call) {
        call.output(0).copy_from(draw(call, stream(call)).cast(call.output(0).dtype()));
      });
}

}  // namespace

OPDOCK_REGISTER(random, registry) {
  drawing_from(registry.op("tensorflow.Random",
                           "Draws from the Philox stream of a key and counter, or of two seeds "
                           "unless both are 0; gamma and poisson append the axes of their "
                           "parameter, `low`"),
               stream_for)
      .property("seed", 0)
      .property("seed2", 0)
      .property("algorithm", 1)
      .trait(Trait::random);
  drawing_from(registry.op("tensorflow.StatelessRandom",
                           "tensorflow.Random as a pure function of its key and counter"),
               [](const Call& call) { return keyed_stream(call, 3); })
      .property("algorithm", 1);
  registry.op("tensorflow.RandomKey", "The Philox key and counter of a stateless op's seed")
      .internal()
      .inputs({"seed"})
      .outputs(2)
      .infer(infer_key)
      .kernel(run_key);
}

}  // namespace opdock::dialects
