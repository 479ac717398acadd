// The host's side of opdock_inference.
#pragma once

#include <list>
#include <span>

#include "operation.hpp"

namespace opdock::core {

/// opdock_inference::host_state.
struct InferenceState {
  /// See opdock_host::infer_output.
  void set(std::size_t index, const opdock_type* given);

  std::span<OwnedType> outputs;
  /// The answers of infer_graph.
  std::list<OwnedType> kept;
  /// See OPDOCK_TRAIT_INFERS_CONTENTS.
  bool takes_contents = false;
  /// See infer_outputs.
  SubgraphRunner* warmed = nullptr;
};

/// A plugin's type, checked.
Type read_type(const opdock_type* given);

}  // namespace opdock::core
