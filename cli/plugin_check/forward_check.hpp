// Every check of an op but that of its gradient.
#pragma once

#include <array>
#include <map>
#include <opdock/runtime.hpp>
#include <string>
#include <vector>

#include "crash_log.hpp"
#include "direct_kernel.hpp"
#include "op_case.hpp"

namespace opdock::cli::checker {

class ForwardCheck {
 public:
  ForwardCheck(const Runtime& runtime, const OpInfo& info, const RawOp& op, CrashLog& log)
      : runtime_(runtime), info_(info), op_(op), log_(log) {}

  /// Throws an Error if the op refuses the test case, and a Fault if it misbehaves.
  void check_case(const OpCase& test_case);
  /// Records what all the test cases have shown.
  void conclude() const;
  /// For an op that accepted no test case. Throws a Fault unless its kernel seems to need other
  /// contents.
  void blame_refusals() const;

 private:
  /// A test case that has run once.
  struct Baseline {
    const DirectKernel& kernel;
    const OpCase& test_case;
    Inferred inferred;
    std::vector<Tensor> outputs = {};
  };

  void check_decomposition(const OpCase& test_case);
  std::vector<Tensor> first_outputs(const Baseline& baseline);
  std::vector<Tensor> viewed_output(const Baseline& baseline);
  std::vector<Tensor> decomposed_outputs(const OpCase& test_case) const;
  std::vector<Tensor> run_again(Check check, const Baseline& baseline, const BufferLayout& layout);
  void check_results(const Baseline& baseline);
  void check_in_place(const Baseline& baseline);
  void check_updates(const Baseline& baseline);
  void check_strides(const Baseline& baseline);
  void check_commutative(const Baseline& baseline);
  void count(Check check) { ++counts_.at(static_cast<std::size_t>(check)); }

  const Runtime& runtime_;
  const OpInfo& info_;
  const RawOp& op_;
  CrashLog& log_;
  std::array<std::size_t, check_count> counts_{};
  std::uint32_t traits_tried_ = 0;
  bool has_tried_updates_ = false;
  bool has_tried_strides_ = false;
  /// Each message with which the kernel failed, and the first test case that gave it.
  std::map<std::string, std::string> kernel_refusals_;
};

}  // namespace opdock::cli::checker
