// Every check of an op but that of its gradient.
#pragma once

#include <array>
#include <map>
#include <opdock/runtime.hpp>
#include <string>
#include <vector>

#include "direct_kernel.hpp"
#include "journal.hpp"
#include "trial.hpp"

namespace opdock::cli::checker {

class ForwardCheck {
 public:
  ForwardCheck(const Runtime& runtime, const OpInfo& info, const RawOp& op, Journal& journal)
      : runtime_(runtime), info_(info), op_(op), journal_(journal) {}

  /// Throws an Error if the op refuses the trial, and a Fault if it misbehaves.
  void examine(const Trial& trial);
  /// Records what all the trials have shown.
  void conclude() const;
  /// For an op that took no trial. Throws a Fault unless its kernel seems to want other contents.
  void blame_refusals() const;

 private:
  /// A trial that has run once.
  struct Baseline {
    const DirectKernel& kernel;
    const Trial& trial;
    Inferred inferred;
    std::vector<Tensor> outputs = {};
  };

  void examine_decomposition(const Trial& trial);
  std::vector<Tensor> first_outputs(const Baseline& baseline);
  std::vector<Tensor> viewed_output(const Baseline& baseline);
  std::vector<Tensor> decomposed_outputs(const Trial& trial) const;
  std::vector<Tensor> run_again(Check check, const Baseline& baseline,
                                const Arrangement& arrangement);
  void check_results(const Baseline& baseline);
  void check_in_place(const Baseline& baseline);
  void check_commutative(const Baseline& baseline);
  void count(Check check) { ++counts_.at(static_cast<std::size_t>(check)); }

  const Runtime& runtime_;
  const OpInfo& info_;
  const RawOp& op_;
  Journal& journal_;
  std::array<std::size_t, check_count> counts_{};
  std::uint32_t traits_tried_ = 0;
  /// Each message with which the kernel failed, and the first trial that gave it.
  std::map<std::string, std::string> kernel_refusals_;
};

}  // namespace opdock::cli::checker
