// One call of an op, valid or not, and what comes of running it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <opdock/runtime.hpp>
#include <string>
#include <vector>

namespace opdock::test {

/// How much the compilation knows of an input.
enum class Passing : std::uint8_t { constant, sized, ranked, unranked };

struct HostileInput {
  /// Nothing for an absent input.
  Tensor tensor = {};
  /// If it is not the tensor's own, the graph repeats the tensor, a scalar, to this shape. So it
  /// can be far larger than memory.
  Shape shape = {};
  Passing passing = Passing::sized;
};

struct HostileCall {
  const OpInfo* op;
  std::vector<HostileInput> inputs = {};
  Properties properties = {};
  std::size_t outputs = 1;
  /// Adds several nodes in place of the op's one. It needs its inputs in their number.
  std::function<Values(Graph, const Values&)> build = nullptr;
  /// Decides which arguments the op's subgraphs take and return.
  std::uint32_t wiring = 0;
};

std::string to_string(const HostileCall& call);

struct Outcome {
  /// Empty if there are results.
  std::string error;
  bool passed_deadline = false;
  Tensors results;
};

enum class Goal : std::uint8_t { outputs, gradients };

/// Runs the call as a model, under a deadline. Only an Error is caught.
Outcome attempt(const Runtime& runtime, const HostileCall& call, Goal goal);

/// The valid calls of this op in the gradient tables and in valid_calls.cpp.
std::vector<HostileCall> valid_calls(const OpInfo& op);

}  // namespace opdock::test
