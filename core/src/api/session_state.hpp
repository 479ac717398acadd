// All that lasts between the calls of one session, whichever signature they are of.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "loaded_model.hpp"
#include "memory/state_tensor.hpp"

namespace opdock::core {

class SessionRunner;

/// A carried tensor or a variable.
struct NamedState {
  /// The value. One that has not been assigned has its initial one, if there is any.
  Tensor copy() const;
  /// Gives the tensor its initial value if it has none. False if there is none to give.
  bool load_initial();
  /// The same, but false for a variable whose initial value would have to be computed.
  bool load_stored_initial();
  /// See Session::truncate.
  void truncate(std::int64_t axis, std::int64_t length);
  /// Fails unless it can hold this value.
  void check(TensorView value, ErrorCode code) const;
  /// "variable 'v'".
  std::string title() const;

  std::string name;
  Type declared;
  /// It has no value until one is needed, so a variable that is only read stays a weight.
  StateTensor tensor;
  /// For a carried tensor.
  Tensor initial;
  /// For a variable: a signature that has it.
  LoadedModel* model = nullptr;
  const Variable* variable = nullptr;
};

/// Only a transaction that has locked `store` may use it.
class SessionState {
 public:
  /// With the variables that any signature of the model assigns.
  explicit SessionState(const LoadedModel& model);
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  /// Into a new one: the values and what is carried, but no binding.
  void copy_from(const SessionState& other);
  SessionRunner& runner(LoadedModel& model);

  /// Null if there is none.
  NamedState* find(std::string_view name);
  /// Fails if there is none.
  NamedState& at(std::string_view name);
  /// Adds a carried tensor, or starts it anew.
  NamedState& add_carried(const std::string& name, const Type& declared, TensorView initial);
  std::vector<TensorInfo> describe() const;
  void reset();

  StateStore store;
  /// Whether a variable has ever been given a value. It may be read with no lock.
  std::atomic<bool> has_been_assigned = false;

 private:
  /// The programs that the runners keep need it until they are destroyed.
  std::shared_ptr<Context> context_;
  std::map<std::string, NamedState, std::less<>> states_;
  std::map<LoadedModel*, std::unique_ptr<SessionRunner>> runners_;
};

}  // namespace opdock::core
