// Test cases: folders that hold a model, its inputs and the expected results or error.
// docs/command-line.md describes them, under `check`.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <opdock/api.hpp>
#include <opdock/compare.hpp>
#include <opdock/runtime.hpp>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace opdock {

/// The cases at or under a folder, in order of name. Fails if there are none.
OPDOCK_API std::vector<std::filesystem::path> find_cases(const std::filesystem::path& folder);

struct CaseOptions {
  /// The parts that are set win over those of the case's data.json.
  Tolerance tolerance = {};
  LoadOptions load_options = {};
  /// For each run.
  std::optional<std::chrono::duration<double>> timeout = std::nullopt;
  Stop stop = {};
};

enum class Verdict : std::uint8_t {
  passed,
  refused,  ///< opdock gave an error in place of a result
  wrong,    ///< a result differs, or the error that was expected did not come
  invalid,  ///< the case's own files are at fault
};

OPDOCK_API std::string_view to_string(Verdict verdict);

struct CaseResult {
  Verdict verdict = Verdict::passed;
  /// Why it did not pass.
  std::string detail = {};
  /// Of the model's declared inputs and outputs, if it loaded.
  std::set<DType> dtypes = {};
};

/// Whatever goes wrong is a verdict, not an exception.
OPDOCK_API CaseResult run_case(const Runtime& runtime, const std::filesystem::path& folder,
                               const CaseOptions& options = {});

}  // namespace opdock
