// Running the real program, in a temporary folder.
#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "arrays/npz.hpp"
#include "support/tensors.hpp"

namespace opdock::test {

using Arguments = std::vector<std::string>;
using Json = nlohmann::json;
using testing::HasSubstr;

struct Outcome {
  int status;  ///< negative after a signal
  std::string out;
  std::string err;
};

Arguments with(Arguments first, const Arguments& more);

std::filesystem::path source_folder();
/// The folder that holds the program's bin/, lib/ and share/.
std::filesystem::path prefix_folder();
/// The file of a plugin that is built from tests/cli/mocks.
std::string mock_plugin(const std::string& name);
/// The names in the working directory, sorted.
std::vector<std::string> entries_here();
/// A file of tests/cli/data.
std::string fixture(const std::string& name);
std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, const std::string& bytes);
void save_npy(const std::string& file, const Tensor& tensor);

/// A test whose working directory is an empty folder of its own.
class Program : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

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

 private:
  std::filesystem::path previous_;
  std::string folder_;
};

}  // namespace opdock::test
