// A test case for a pass or a backend: runs a small graph, compares its results with those of the
// unoptimised reference runtime, and reports which steps ran.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {

/// How much a graph declares about the shapes of its inputs.
enum class Declared : std::uint8_t { all_sizes, all_but_batch, rank, nothing };

/// Adds inputs and weights to a graph, and remembers what to feed it.
class TestGraph {
 public:
  TestGraph(Graph graph, Declared declared, DType dtype)
      : graph_(graph), declared_(declared), dtype_(dtype) {}

  const Tensors& fed() const { return fed_; }

  Value feed(const Tensor& tensor) {
    const std::string name = message("input", fed_.size());
    fed_[name] = tensor;
    Shape shape = tensor.shape();
    if (declared_ != Declared::all_sizes && !shape.empty()) {
      std::fill_n(shape.begin(), declared_ == Declared::rank ? shape.size() : 1, unknown_dim);
    }
    const Value value = graph_.add_input(name, Type(tensor.dtype(), shape));
    if (declared_ != Declared::nothing) {
      return value;
    }
    // A model is compiled for the ranks that it is fed, so only a computed value can lack one.
    fed_[name + "_shape"] = Property(tensor.shape());
    const Value sizes = graph_.add_input(name + "_shape", Type(DType::int64, {unknown_dim}));
    return add("reshape", {value, sizes});
  }
  Value input(const Shape& shape, float low = -1, float high = 1) {
    return feed(random(shape, low, high));
  }
  /// Noise with a NaN and both infinities in it.
  Value hostile_input(const Shape& shape) {
    const Tensor tensor = noise(shape, ++seed_);
    const std::span<float> values = tensor.values<float>();
    values.front() = std::numeric_limits<float>::quiet_NaN();
    values[values.size() / 2] = std::numeric_limits<float>::infinity();
    values.back() = -std::numeric_limits<float>::infinity();
    return feed(tensor.cast(dtype_));
  }
  Value weight(const Shape& shape, float low = -1, float high = 1) {
    return constant(random(shape, low, high));
  }
  /// A weight for which the run feeds other values.
  Value overridden(const Shape& shape) {
    const std::string name = message("weight", fed_.size());
    fed_[name] = random(shape, 1, 2);
    return graph_.add_weight(name, Tensor::zeros(dtype_, shape));
  }
  Value constant(const Tensor& tensor) const { return graph_.constant(tensor); }
  /// A constant that holds one number everywhere.
  Value number(double value, const Shape& shape = {}) const {
    return constant(
        Tensor::of(shape, std::vector<double>(element_count(shape), value)).cast(dtype_));
  }
  Value add(const std::string& op, const Values& inputs, const Properties& properties = {}) const {
    return graph_.add(op, inputs, properties);
  }
  /// Makes the value an output as well.
  Value fetch(Value value) {
    graph_.add_output(message("output", output_count_++), value);
    return value;
  }
  /// Gives the value a second reader.
  Value share(Value value) {
    fetch(value.apply("abs"));
    return value;
  }

 private:
  Tensor random(const Shape& shape, float low, float high) {
    return noise(shape, ++seed_, low, high).cast(dtype_);
  }

  Graph graph_;
  Declared declared_;
  DType dtype_;
  Tensors fed_;
  std::uint32_t seed_ = 0;
  int output_count_ = 0;
};

inline Value permuted(Value x, const Shape& order) {
  return x.apply("permute", {{"order", order}});
}

inline Value reduced(Value x, const char* kind, const Shape& axes, bool keep_dims = true) {
  return x.apply("reduce", {{"kind", kind}, {"axes", axes}, {"keep_dims", keep_dims}});
}

inline Value product(Value a, Value b, const Properties& properties = {}) {
  return a.graph().add("matmul", {a, b}, properties);
}

/// The ops that a run executed, in any order.
using Steps = std::multiset<std::string>;
using Body = std::function<Value(TestGraph&)>;

/// Every check compares the numbers under each kind of declaration. It looks at the steps only
/// under the first two kinds, since a rewrite may need the other sizes.
class TestCase {
 public:
  TestCase(Runtime runtime, Body body, DType dtype = DType::float32)
      : runtime_(std::move(runtime)), body_(std::move(body)), dtype_(dtype) {}

  testing::AssertionResult agrees() const {
    return check([](const Steps& /*steps*/, const Steps& /*plain*/) { return true; });
  }
  testing::AssertionResult becomes(const Steps& expected) const {
    return check([&](const Steps& steps, const Steps& /*plain*/) { return steps == expected; });
  }
  /// Runs the very steps that the plain runtime does.
  testing::AssertionResult stays() const { return check(std::equal_to<>()); }
  testing::AssertionResult runs(const std::string& op, std::size_t times = 1) const {
    return check(
        [&](const Steps& steps, const Steps& /*plain*/) { return steps.count(op) == times; });
  }
  testing::AssertionResult lacks(const std::string& op) const { return runs(op, 0); }

  struct Outcome {
    Tensors outputs;
    Steps steps;
  };

  Outcome run(Declared declared = Declared::all_sizes) const { return run_on(runtime_, declared); }

 private:
  Outcome run_on(const Runtime& runtime, Declared declared) const {
    Tensors fed;
    const Model model = runtime.build([&](Graph graph) {
      TestGraph test_graph(graph, declared, dtype_);
      test_graph.fetch(body_(test_graph));
      fed = test_graph.fed();
    });
    Outcome outcome;
    const auto note = [&](const StepTiming& step) { outcome.steps.emplace(step.op); };
    outcome.outputs = model.run(fed, {.observer = note});
    return outcome;
  }

  testing::AssertionResult check(
      const std::function<bool(const Steps&, const Steps&)>& accepts) const {
    const Outcome plain = run_on(plain_runtime(), Declared::all_sizes);
    for (const Declared declared :
         {Declared::all_sizes, Declared::all_but_batch, Declared::rank, Declared::nothing}) {
      const Outcome outcome = run(declared);
      const std::string context = message(" (declaration ", static_cast<int>(declared), ", steps ",
                                          testing::PrintToString(outcome.steps), ")");
      for (const auto& [name, expected] : plain.outputs) {
        if (auto result = matches(outcome.outputs.at(name), expected); !result) {
          return result << " in " << name << context;
        }
      }
      if (declared <= Declared::all_but_batch && !accepts(outcome.steps, plain.steps)) {
        return testing::AssertionFailure() << "other steps ran" << context;
      }
    }
    return testing::AssertionSuccess();
  }

  Runtime runtime_;
  Body body_;
  DType dtype_;
};

}  // namespace opdock::test
