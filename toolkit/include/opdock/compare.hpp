// Checks that two ways of running a model agree, and finds the first node at which they do not:
//
//   opdock::Config config;
//   config.backends = {{"reference"}};
//   config.optimize = false;
//   auto comparison = opdock::compare(runtime.load(path), opdock::Runtime(config).load(path),
//   inputs);
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <opdock/api.hpp>
#include <opdock/model.hpp>
#include <optional>
#include <string>
#include <vector>

namespace opdock {

/// A float matches within absolute + relative * |expected|. The defaults are 1e-4 and 1e-3, ten
/// times that for 16-bit floats, and 0 for narrower ones.
struct Tolerance {
  std::optional<double> absolute = std::nullopt;
  std::optional<double> relative = std::nullopt;
};

/// Says how two values differ, or gives nothing if they match. Dtypes, shapes, integers, booleans
/// and strings must be equal, and floats within the tolerance. NaN matches NaN.
OPDOCK_API std::optional<std::string> find_difference(TensorView actual, TensorView expected,
                                                      const Tolerance& tolerance = {});

struct CompareOptions {
  /// The outputs or other named tensors that must match; empty for the model's own outputs.
  std::vector<std::string> fetch = {};
  Tolerance tolerance = {};
  /// Loads the model on the reference backend with no optimisation, if the baseline is not that
  /// already. A backend may fuse nodes, and the search looks only at those that it sees run.
  std::function<Model()> load_reference = nullptr;
  /// Called before each run of the search for the first node that differs.
  std::function<void(std::size_t runs_done, std::size_t max_runs)> progress = nullptr;
  /// For each run.
  std::optional<std::chrono::duration<double>> timeout = std::nullopt;
  Stop stop = {};
};

/// The first node, in running order, with an output that differs.
struct Divergence {
  NodeInfo node;
  std::string tensor;
  std::string difference;
  /// The node is right when the tensors before it are fetched, so a fusion is at fault.
  bool only_when_fused = false;
};

struct Comparison {
  bool matches() const { return differences.empty(); }

  /// What find_difference says of each result that differs, by name.
  std::map<std::string, std::string> differences;
  /// Searched for only if a result differs.
  std::optional<Divergence> divergence;
};

/// `subject` and `baseline` are one model, loaded in two runtimes. The search takes about
/// log2(nodes) runs, and memory for two copies of every intermediate tensor.
OPDOCK_API Comparison compare(const Model& subject, const Model& baseline, const Tensors& inputs,
                              const CompareOptions& options = {});

}  // namespace opdock
