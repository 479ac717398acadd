// Files for the tests of the toolkit and of the program, which share tests/cli/data.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace opdock::test {

using testing::HasSubstr;

inline std::filesystem::path source_folder() { return OPDOCK_SOURCE_DIR; }

inline std::string fixture(const std::string& name) {
  return source_folder() / "tests/cli/data" / name;
}

/// The names in the working directory, sorted.
inline std::vector<std::string> entries_here() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

inline std::string read_file(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

inline void write_file(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

/// A test whose working directory is an empty folder of its own.
class InWorkingFolder : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(folder_.path()); }
  void TearDown() override { std::filesystem::current_path(previous_); }

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  TemporaryFolder folder_;
};

}  // namespace opdock::test
