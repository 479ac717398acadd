// What a decomposition and a gradient rule are given.
#pragma once

#include <opdock/abi.h>

#include <cstddef>
#include <functional>
#include <opdock/graph.hpp>
#include <opdock/property.hpp>
#include <type_traits>
#include <utility>

namespace opdock {

/// The node to decompose. The dtypes of its inputs are known.
class Decomposition : public PropertyReader {
 public:
  explicit Decomposition(const opdock_rewrite& raw) : PropertyReader(raw.properties), raw_(&raw) {}

  Graph graph() const { return Graph(raw_->graph); }
  std::size_t input_count() const { return raw_->input_count; }
  /// How many outputs the node has. A decomposition may return more.
  std::size_t output_count() const { return raw_->output_count; }
  /// Nothing if the input is absent.
  Value input(std::size_t index) const {
    return Value(index < raw_->input_count ? raw_->inputs[index] : nullptr);
  }
  Values inputs() const { return detail::wrap_values(raw_->inputs, raw_->input_count); }

  /// Short for graph().add.
  Value add(const std::string& op, const Values& inputs, const Properties& properties = {}) const {
    return graph().add(op, inputs, properties);
  }

 protected:
  const opdock_rewrite& raw() const { return *raw_; }

 private:
  const opdock_rewrite* raw_;
};

/// The node to differentiate. A rule returns one gradient for each input, in that input's type, or
/// an empty Value for zero. Needing one beyond the last that it returns is an error. The gradients
/// of an elementwise op may have the output's shape. Sizes are known, unless they depend on data.
class Backward : public Decomposition {
 public:
  using Decomposition::Decomposition;

  Value output(std::size_t index) const {
    return Value(index < output_count() ? raw().outputs[index] : nullptr);
  }
  /// The gradient with respect to an output; nothing if none flows into it.
  Value grad(std::size_t index) const {
    return Value(index < output_count() ? raw().output_gradients[index] : nullptr);
  }
  /// Whether the gradient of an input is wanted. One that is not is dropped, unread.
  bool needs(std::size_t index) const { return index < input_count() && raw().needed[index] != 0; }
};

namespace detail {

/// Lets a rule take its context by any kind of reference and return a Value or Values.
template <class Context, class Rule>
std::function<Values(Context&)> returning_values(Rule rule) {
  return [rule = std::move(rule)](Context& context) -> Values {
    if constexpr (std::is_same_v<std::remove_cv_t<decltype(rule(context))>, Value>) {
      return {rule(context)};
    } else {
      return rule(context);
    }
  };
}

}  // namespace detail
}  // namespace opdock
