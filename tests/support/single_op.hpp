// Runs one op in every way that must agree: plain and tuned, with inputs fed and constant.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "support/runtimes.hpp"
#include "support/tensors.hpp"

namespace opdock::test {

inline constexpr float infinite = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr std::int64_t int64_lowest = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t int64_highest = std::numeric_limits<std::int64_t>::max();

// Codes of TensorFlow's DataType, for attributes.
inline constexpr std::int64_t tensorflow_float = 1;
inline constexpr std::int64_t tensorflow_int32 = 3;

inline Tensor vec(const std::vector<float>& values) { return Tensor::of(values); }
inline Tensor list(const std::vector<std::int64_t>& values) { return Tensor::of(values); }
inline Tensor int32s(const std::vector<std::int32_t>& values) { return Tensor::of(values); }
inline Tensor bools(const std::vector<bool>& values) { return Tensor::of(values); }
inline Tensor texts(const std::vector<std::string>& values) { return Tensor::of(values); }
inline Tensor int64_scalar(std::int64_t value) { return Tensor::of(value); }

inline Tensor uint8s(const Shape& shape, const std::vector<std::uint8_t>& values) {
  return Tensor::of(shape, values);
}

inline Tensor int8s(const Shape& shape, const std::vector<std::int8_t>& values) {
  return Tensor::of(shape, values);
}

inline Tensor uint8_scalar(std::uint8_t value) { return Tensor::of(value); }

inline Tensor filled(const Shape& shape, float value) {
  return floats(shape, std::vector<float>(element_count(shape), value));
}

/// 0, 1, 2, ... in float32.
inline Tensor counting(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return floats(shape, values);
}

/// An empty Tensor among the inputs is an absent one.
class SingleOp {
 public:
  /// Opset 0 stands for a registry op. A foreign name may be "domain::Name".
  SingleOp(std::string name, std::int64_t opset, Properties properties,
           const char* framework = "onnx")
      : name_(std::move(name)),
        opset_(opset),
        properties_(std::move(properties)),
        framework_(framework) {}

  testing::AssertionResult gives(const std::vector<Tensor>& inputs, const Tensor& expected) const {
    return gives_all(inputs, {expected});
  }

  testing::AssertionResult gives_all(const std::vector<Tensor>& inputs,
                                     const std::vector<Tensor>& expected) const {
    for (const Way& way : ways()) {
      const std::vector<Tensor> actual = run(way, inputs, expected.size());
      for (std::size_t index = 0; index < expected.size(); ++index) {
        if (auto result = matches(actual[index], expected[index]); !result) {
          return result << " (output " << index << ", " << way.name << ")";
        }
      }
    }
    return testing::AssertionSuccess();
  }

  testing::AssertionResult refuses(const std::vector<Tensor>& inputs, const std::string& cause,
                                   std::size_t output_count = 1) const {
    for (const Way& way : ways()) {
      const std::string error = error_of([&] { run(way, inputs, output_count); });
      if (error.find(cause) == std::string::npos) {
        return testing::AssertionFailure() << error << " (" << way.name << ")";
      }
    }
    return testing::AssertionSuccess();
  }

  /// What the portable kernel answers, for a test that checks it in its own way.
  Tensor result(const std::vector<Tensor>& inputs) const {
    Tensor answer = run({"plain", plain_runtime(), true}, inputs, 1).front();
    on_comparison();
    return answer;
  }

 private:
  struct Way {
    const char* name;
    const Runtime& runtime;
    bool feeds;
  };

  static std::vector<Way> ways() {
    return {{"plain, fed", plain_runtime(), true},
            {"plain, constant", plain_runtime(), false},
            {"tuned, fed", tuned_runtime(), true},
            {"tuned, constant", tuned_runtime(), false}};
  }

  std::vector<Tensor> run(const Way& way, const std::vector<Tensor>& inputs,
                          std::size_t output_count) const {
    Tensors fed;
    const Model model = way.runtime.build([&](Graph graph) {
      Values values;
      for (const Tensor& input : inputs) {
        const std::string name = message("input", values.size());
        if (input && way.feeds) {
          fed[name] = input;
          values.push_back(
              graph.add_input(name, Type(input.dtype(), Shape::filled(input.rank(), unknown_dim))));
        } else {
          values.push_back(input ? graph.constant(input) : Value());
        }
      }
      const Mapping foreign(framework_, name_, "");
      const Values outputs =
          opset_ == 0 ? graph.add(name_, values, properties_, output_count)
                      : graph.add_foreign({framework_, foreign.domain, foreign.op, opset_, "node"},
                                          values, properties_, output_count);
      for (std::size_t index = 0; index < output_count; ++index) {
        graph.add_output(message("output", index), outputs[index]);
      }
    });
    const Tensors named = model.run(fed);
    std::vector<Tensor> results(output_count);
    for (std::size_t index = 0; index < output_count; ++index) {
      results[index] = named.at(message("output", index));
    }
    return results;
  }

  std::string name_;
  std::int64_t opset_;
  Properties properties_;
  const char* framework_;
};

inline SingleOp op(const char* name, const Properties& properties = {}) {
  return {name, 0, properties};
}

inline SingleOp onnx(const char* name, std::int64_t opset, const Properties& attributes = {}) {
  return {name, opset, attributes};
}

inline SingleOp microsoft(const char* name, const Properties& attributes = {}) {
  return {message("com.microsoft::", name), 1, attributes};
}

inline SingleOp tensorflow(const char* name, const Properties& attributes = {}) {
  return {name, 1, attributes, "tensorflow"};
}

}  // namespace opdock::test
