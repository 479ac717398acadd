// The calls of one signature in one session. It keeps the last call's program, plan and memory, so
// that another with the same names and shapes looks nothing up and allocates nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "prepared_run.hpp"

namespace opdock::core {

class SessionRunner {
 public:
  SessionRunner(LoadedModel& model, SessionState& session) : model_(model), session_(session) {}

  /// See the methods of Session.
  void carry(const std::string& output, const std::string& input, TensorView initial);
  void bind_input(std::string_view name, const Tensor& tensor);
  void bind_output(std::string_view name, const Tensor& tensor);
  void warm_up(const InputShapes& shapes, const RunOptions& options);
  /// The transaction must have locked the session. This commits it.
  const Tensors& run(const Tensors& inputs, const RunOptions& options, Transaction& transaction);

  /// The results of the last run, of which it keeps nothing.
  Tensors take_results();
  /// Carries what the runner of another session does.
  void carry_as(const SessionRunner& other) { ports_.carried = other.ports_.carried; }

 private:
  /// A plan that relies on the contents of short integer inputs, if that leaves fewer steps to be
  /// inferred during the run. A sample rate, say, then selects its branch once.
  void specialize(PreparedRun& prepared, const Tensors& inputs);
  /// Stand-ins for a run's inputs, whose elements must not be read.
  Tensors placeholders(const InputShapes& shapes) const;

  LoadedModel& model_;
  SessionState& session_;
  SessionPorts ports_;
  std::optional<PreparedRun> prepared_;
  /// By input: the contents that a plan has relied on, or nothing once they have changed.
  Tensors assumed_;
};

}  // namespace opdock::core
