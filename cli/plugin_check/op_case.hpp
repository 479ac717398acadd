// One use of an op: its inputs, properties and number of outputs.
#pragma once

#include <opdock/runtime.hpp>
#include <optional>
#include <string>
#include <vector>

#include "verbs/verbs.hpp"

namespace opdock::cli::checker {

struct OpCase {
  std::vector<Tensor> inputs;  ///< an absent one is empty
  Properties properties;       ///< those that are set
  std::size_t output_count = 1;
};

/// "float32[2, 3], int64[2] = [1, 0] with axis=1".
std::string case_text(const OpInfo& op, const OpCase& test_case);

/// The test case as a model of the runtime, in which the core calls or decomposes the op.
class OpModel {
 public:
  enum class Sizes : bool { fixed, dynamic };

  OpModel(const Runtime& runtime, const std::string& op, const OpCase& test_case,
          Sizes sizes = Sizes::fixed);

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
  /// False if one of many runs differs. A decomposition can be random with no trait that says so.
  bool is_repeatable(const std::vector<Tensor>& inputs) const;
  /// With respect to one input. An output whose cotangent is empty does not count.
  Tensor gradient(const std::vector<Tensor>& inputs, std::size_t input,
                  const std::vector<Tensor>& cotangents) const;

 private:
  Model model_;
};

inline constexpr Tolerance no_tolerance{0.0, 0.0};

/// Says how the first output that differs does.
std::optional<std::string> output_difference(const std::vector<Tensor>& actual,
                                             const std::vector<Tensor>& expected,
                                             const Tolerance& tolerance = {});

}  // namespace opdock::cli::checker
