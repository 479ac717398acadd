// What a model tells about itself and about a run.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <opdock/property.hpp>
#include <opdock/type.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock {

/// An input or output as the model's file declares it.
struct TensorInfo {
  std::string name;
  Type type;                           ///< a dynamic dimension is negative
  std::vector<std::string> dim_names;  ///< one for each axis; empty where the file has none
  bool has_default = false;            ///< an input that need not be fed
};

/// The nodes of one foreign op that cannot be run for one reason.
struct UnsupportedOp {
  std::string framework;
  std::string domain;
  std::string op;
  std::int64_t version = 0;
  std::string reason;  ///< empty if there is simply no mapping
  std::vector<std::string> nodes;
  std::size_t input_count = 0;  ///< of the first node, as are the two below
  std::size_t output_count = 0;
  Properties attributes;
};

/// A node of the model's file.
struct NodeInfo {
  std::string name;
  std::string op;
  /// The names by which its outputs can be fetched.
  std::vector<std::string> outputs;
};

/// A node as compiled, which may stand for several of the file's, or for part of one.
struct CompiledStep {
  std::string node;  ///< the file's node that it stems from
  std::string op;
  std::string backend;
  /// The positions of the earlier steps that it reads.
  std::vector<std::size_t> inputs;
};

struct Inspection {
  /// The number of nodes of each op, named as the file names it.
  std::map<std::string, std::size_t> ops;
  /// The number of compiled nodes that each backend runs. Empty if an op is unsupported.
  std::map<std::string, std::size_t> placement;
  /// In the order in which they run. Empty if an op is unsupported.
  std::vector<CompiledStep> steps;
  std::vector<UnsupportedOp> unsupported;
};

/// One executed node. The strings last only for the observer's call.
struct StepTiming {
  std::string_view node;
  std::string_view op;
  std::string_view backend;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds duration;
};

}  // namespace opdock
