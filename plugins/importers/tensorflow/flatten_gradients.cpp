// The part of the flattener that gives nodes the gradients which the file defines for them. One
// that cannot be followed is refused when it is needed, and never keeps the model from running.
#include <numeric>

#include "flatten.hpp"

namespace opdock::tensorflow_import {
namespace {

template <class Define>
std::shared_ptr<const CustomGradient> or_refusal(std::string_view name, const Define& define) {
  try {
    return std::make_shared<CustomGradient>(define());
  } catch (const Error& error) {
    return std::make_shared<CustomGradient>(CustomGradient{
        .refusal = message("it has the custom gradient '", name, "', but ", error.what())});
  }
}

CustomGradient checked(std::shared_ptr<const FlatGraph> function,
                       std::vector<std::int64_t> targets) {
  require(function->results.size() == targets.size(), "its function has ", function->results.size(),
          " results for ", targets.size(), " dense gradients");
  return {.function = std::move(function), .targets = std::move(targets)};
}

}  // namespace

void Flattener::attach_gradient(std::size_t index, const Scope& scope) {
  FlatNode& node = graph_.nodes[index];
  // A call names the gradient that TensorFlow derives from its function.
  const std::string& name = attribute_of(node.attributes, "_gradient_op_type").s();
  if (name.empty() || name == node.op || calls_.contains(index)) {
    return;
  }
  node.gradient = or_refusal(name, [&] {
    require(node.op == "IdentityN" && scope.caller, "the file does not hold it");
    const SavedGradient saved = library_->saved_gradients.find(
        name, scope.caller->function->signature().name(), library_->expansion);
    require(saved.targets.empty() || saved.targets.back() < std::ssize(node.inputs),
            "its function has too many results");
    Ports inputs = node.inputs;
    for (const std::string_view capture : saved.captures) {
      inputs.push_back(resolve(capture, scope));
    }
    NodeIndices positions(inputs.size());
    std::iota(positions.begin(), positions.end(), 0);
    CustomGradient gradient =
        checked(as_subgraph(flatten_function(enter(saved.function, {}, scope.caller), node.name,
                                             positions)),
                saved.targets);
    node.inputs = std::move(inputs);
    return gradient;
  });
}

void Flattener::attach_function_gradient(std::size_t index, const Scope& callee,
                                         const Ports& arguments) {
  const auto found = library_->gradients.find(callee.caller->function->signature().name());
  if (found == library_->gradients.end()) {
    return;
  }
  FlatNode& call = graph_.nodes[index];
  call.gradient = or_refusal(found->second, [&] {
    // The function takes the call's arguments first, and the gradients of its results last.
    std::vector<std::int64_t> targets(arguments.size());
    std::iota(targets.begin(), targets.end(), static_cast<std::int64_t>(call.output_count));
    NodeIndices positions(targets.begin(), targets.end());
    for (std::size_t result = 0; result < call.output_count; ++result) {
      positions.push_back(result);
    }
    CustomGradient gradient =
        checked(as_subgraph(flatten_function(enter(found->second, callee.attributes, callee.caller),
                                             call.name, positions)),
                targets);
    call.inputs.insert(call.inputs.end(), arguments.begin(), arguments.end());
    return gradient;
  });
}

}  // namespace opdock::tensorflow_import
