// Where a run's time goes.
#pragma once

#include <chrono>
#include <opdock/model.hpp>
#include <string>
#include <vector>

#include "json.hpp"

namespace opdock::cli {

using Clock = std::chrono::steady_clock;

inline double milliseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

/// The cost of one op on one backend, in an average run.
struct OpTime {
  std::string op;
  std::string backend;
  double calls = 0;
  double milliseconds = 0;
};

/// The steps of some observed runs.
class Profile {
 public:
  void observe_run(const Model& model, const Tensors& inputs, RunOptions options);

  /// The costliest first.
  std::vector<OpTime> time_by_op() const;
  /// In Chrome's trace event format.
  Json trace() const;

 private:
  struct Span {
    std::string node;
    std::string op;
    std::string backend;
    Clock::time_point start;
    Clock::duration duration;
  };

  std::vector<Span> runs_;
  std::vector<Span> steps_;
};

}  // namespace opdock::cli
