// Running the real program, in a temporary folder.
#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <opdock/arrays.hpp>
#include <string>
#include <vector>

#include "toolkit/working_folder.hpp"

namespace opdock::test {

using Arguments = std::vector<std::string>;
using Json = nlohmann::json;

struct Outcome {
  int status;  ///< negative after a signal
  std::string out;
  std::string err;
};

Arguments with(Arguments first, const Arguments& more);

/// The folder that holds the program's bin/, lib/ and share/.
std::filesystem::path prefix_folder();
/// The file of a plugin that is built from tests/cli/mocks.
std::string mock_plugin(const std::string& name);

class Program : public InWorkingFolder {
 protected:
  /// Its output goes to the files "stdout" and "stderr".
  static pid_t start(const std::string& program, Arguments arguments);
  static Outcome finish(pid_t child);
  static Outcome spawn(const std::string& program, const Arguments& arguments);
  static Outcome opdock(const Arguments& arguments);
  /// These expect success and silence on standard error.
  static std::string printed(const Arguments& arguments);
  static Json json(Arguments arguments);
  static Tensors results(Arguments arguments);
  /// Expects this exit status and silence on standard output, and returns the message.
  static std::string refusal(const Arguments& arguments, int status = 1);
};

}  // namespace opdock::test
