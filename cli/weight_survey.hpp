// Which of a model's weights were learned. A file does not say, so it is judged by their use.
#pragma once

#include <map>
#include <opdock/runtime.hpp>
#include <set>
#include <string>
#include <vector>

namespace opdock::cli {

/// It lasts only as long as the values that it is given.
class WeightSurvey {
 public:
  /// `results` are what training would change.
  WeightSurvey(const Runtime& runtime, const Values& results);

  /// Why the weight cannot be trained, such as "not a float"; empty if it can.
  std::string obstacle(Value weight, DType dtype) const;
  /// The obstacle, or else why the weight should not be trained unless it is named in full.
  std::string objection(Value weight, const TensorInfo& info) const;

 private:
  /// An input of a node.
  struct Use {
    Node node;
    std::size_t position;
  };

  static std::vector<Use> uses_of(Value value);
  static bool is_normalising_use(const Use& use);
  /// The input's name in the registry, or an empty one.
  std::string role_of(const Use& use) const;
  bool is_setting(const Use& use) const;

  std::map<std::string, std::vector<std::string>, std::less<>> input_names_;
  std::set<const opdock_value*> needed_;
};

}  // namespace opdock::cli
