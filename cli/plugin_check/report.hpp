// What check-plugin finds.
#pragma once

#include <cstdint>
#include <opdock/config.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "verbs/verbs.hpp"

namespace opdock::cli::checker {

/// The first two are of the plugin, the last of each backend, and the rest of each op.
enum class Check : std::uint8_t {
  abi,
  exports,
  inference,
  buffers,
  results,
  traits,
  gradient,
  start
};
inline constexpr std::size_t check_count = 8;

enum class Status : std::uint8_t { not_run, passed, failed, not_applicable };

struct Finding {
  Check check;
  Status status;
  std::string detail;
  /// For a backend: the primitives that it is about, which the report names in place of the check.
  std::string group = {};
};

/// Thrown at the first fault of an op. An Error, in contrast, is the op's refusal of its inputs.
class Fault : public std::runtime_error {
 public:
  Fault(Check check, const std::string& text) : std::runtime_error(text), check_(check) {}

  Check check() const { return check_; }

 private:
  Check check_;
};

/// Of one op or backend.
struct PartReport {
  std::string name;
  std::vector<Finding> findings;
};

struct PluginReport {
  std::string name;  ///< empty if the file is no usable plugin
  std::string version;
  std::vector<Finding> findings;
  std::vector<PartReport> ops;
  std::vector<PartReport> backends;
  /// What it provides that no check covers, such as "pass fold".
  std::vector<std::string> unchecked;
};

bool has_status(const std::vector<Finding>& findings, Status status);

/// Only child processes load the plugin, and this process must not have started threads. A child
/// is ended when one call into the plugin takes `timeout` seconds.
PluginReport run_checks(const Config& config, const CheckPluginArguments& arguments,
                        double timeout);

}  // namespace opdock::cli::checker
