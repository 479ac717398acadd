#include "weight_survey.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <initializer_list>
#include <opdock/finetune.hpp>
#include <string_view>

namespace opdock::toolkit {
namespace {

using Words = std::initializer_list<const char*>;

bool is_among(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

bool fits_any(const std::string& name, Words patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, name.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool only_rearranges(Node node) {
  return is_among(node.op(), {"identity", "cast", "cast_like", "reshape", "squeeze", "unsqueeze",
                              "tensorflow.Squeeze"});
}

bool is_per_channel(const Shape& shape) {
  return std::ranges::count(shape, 1) + 1 >= std::ssize(shape);
}

}  // namespace

std::optional<OpInfo> find_op(const Runtime& runtime, std::string_view name) {
  try {
    return runtime.op(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

WeightSurvey::WeightSurvey(const Runtime& runtime, const Values& results) : runtime_(runtime) {
  for (Values pending = results; !pending.empty();) {
    const Value value = pending.back();
    pending.pop_back();
    if (value && needed_.insert(value.raw()).second && value.producer()) {
      std::ranges::copy(value.producer().inputs(), std::back_inserter(pending));
    }
  }
}

std::string WeightSurvey::why_untrainable(Value weight, DType dtype) const {
  if (!is_float(dtype)) {
    return "not a float";
  }
  return needed_.contains(weight.raw()) ? "" : "not used by the output";
}

std::string WeightSurvey::why_left_out(Value weight, const TensorInfo& info) const {
  if (std::string found = why_untrainable(weight, info.type.dtype); !found.empty()) {
    return found;
  }
  const Shape& shape = info.type.shape;
  const std::vector<Use> uses = uses_of(weight);
  const auto has_role = [&](Words roles) {
    return std::ranges::any_of(uses, [&](const Use& use) { return is_among(role_of(use), roles); });
  };
  if (std::ranges::any_of(uses, [](const Use& use) {
        return use.node.op() == "tensorflow.Assigned" && use.position == 1 && !use.node.input(2);
      })) {
    return "a state that each run assigns";
  }
  const bool belongs_to_layer = has_role({"w", "bias", "c", "slope"}) ||
                                fits_any(info.name, {"*bias*", "*weight*", "*kernel*"});
  if (shape.empty() || (element_count(shape) <= 1 && !belongs_to_layer)) {
    return "a single number";
  }
  if (has_role({"mean", "variance"}) ||
      fits_any(info.name, {"*running_mean*", "*running_var*", "*moving_mean*", "*moving_var*"}) ||
      (is_per_channel(shape) && std::ranges::any_of(uses, is_normalizing_use))) {
    return "a mean or variance";
  }
  const bool sets = std::ranges::any_of(uses, [&](const Use& use) { return is_setting(use); });
  return sets ? "a setting of an op" : "";
}

std::vector<WeightSurvey::Use> WeightSurvey::uses_of(Value value) {
  std::vector<Use> uses;
  for (Values pending{value}; !pending.empty();) {
    const Value read = pending.back();
    pending.pop_back();
    for (const Node node : read.users()) {
      const Values inputs = node.inputs();
      const auto position =
          static_cast<std::size_t>(std::ranges::find(inputs, read) - inputs.begin());
      if (position == 0 && only_rearranges(node)) {
        pending.push_back(node.output());
      } else {
        uses.push_back({node, position});
      }
    }
  }
  return uses;
}

/// Spelled out in arithmetic, a norm is (x - mean) / sqrt(variance + epsilon), or it has bias -
/// mean * factor.
bool WeightSurvey::is_normalizing_use(const Use& use) {
  const auto is_root = [](const Use& next) { return next.node.op() == "sqrt"; };
  const auto is_subtracted = [](const Use& next) {
    return next.node.op() == "neg" || (next.node.op() == "sub" && next.position == 1);
  };
  const std::string_view op = use.node.op();
  if (op == "add") {
    return std::ranges::any_of(uses_of(use.node.output()), is_root);
  }
  if (op == "mul") {
    return std::ranges::any_of(uses_of(use.node.output()), is_subtracted);
  }
  return is_root(use) || is_subtracted(use) || (op == "div" && use.position == 1);
}

std::string WeightSurvey::role_of(const Use& use) const {
  const std::optional<OpInfo> op = find_op(runtime_, use.node.op());
  if (!op || use.position >= op->inputs.size()) {
    return "";
  }
  const std::string& name = op->inputs[use.position];
  return name.substr(0, name.find_first_of("?."));
}

bool WeightSurvey::is_setting(const Use& use) const {
  const std::string role = role_of(use);
  const bool quantises = use.node.op().find("quantize") != std::string_view::npos;
  return is_among(role,
                  {"scales", "region", "low", "high", "min", "max", "mask", "cosines", "sines"}) ||
         role.ends_with("_scale") || (quantises && role == "scale") ||
         (use.node.op() == "power" && use.position == 1);
}

}  // namespace opdock::toolkit

namespace opdock {

std::map<std::string, std::string> weights_left_out(const Runtime& runtime, const Model& model) {
  std::map<std::string, std::string> reasons;
  model.extended([&](Graph /*graph*/, const TensorLookup& lookup) {
    Values outputs(model.outputs().size());
    std::ranges::transform(model.outputs(), outputs.begin(), lookup, &TensorInfo::name);
    const toolkit::WeightSurvey survey(runtime, outputs);
    for (const TensorInfo& weight : model.weights()) {
      if (std::string reason = survey.why_left_out(lookup(weight.name), weight); !reason.empty()) {
        reasons[weight.name] = std::move(reason);
      }
    }
  });
  return reasons;
}

}  // namespace opdock
