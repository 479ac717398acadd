// Which of a model's weights were learned. A file does not say, so it is judged by their use.
#pragma once

#include <opdock/runtime.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace opdock::toolkit {

/// Runtime::op, but with nothing for an unknown name.
std::optional<OpInfo> find_op(const Runtime& runtime, std::string_view name);

/// It must not outlive the values that it is given.
class WeightSurvey {
 public:
  /// `results` are what training would change.
  WeightSurvey(const Runtime& runtime, const Values& results);

  /// Why the weight cannot be trained, such as "not a float"; empty if it can.
  std::string why_untrainable(Value weight, DType dtype) const;
  /// Why a wildcard does not choose the weight; empty if it does.
  std::string why_left_out(Value weight, const TensorInfo& info) const;

 private:
  /// An input of a node.
  struct Use {
    Node node;
    std::size_t position;
  };

  static std::vector<Use> uses_of(Value value);
  static bool is_normalizing_use(const Use& use);
  /// The input's name in the registry, or an empty one.
  std::string role_of(const Use& use) const;
  bool is_setting(const Use& use) const;

  const Runtime& runtime_;
  std::set<const opdock_value*> needed_;
};

}  // namespace opdock::toolkit
