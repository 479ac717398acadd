#include "program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "arrays/npy.hpp"

namespace opdock::test {

Arguments with(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

std::filesystem::path source_folder() { return OPDOCK_SOURCE_DIR; }

std::filesystem::path prefix_folder() {
  return std::filesystem::path(OPDOCK_PROGRAM).parent_path().parent_path();
}

std::string mock_plugin(const std::string& name) { return OPDOCK_CLI_MOCKS "/" + name + ".so"; }

std::vector<std::string> entries_here() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string fixture(const std::string& name) { return source_folder() / "tests/cli/data" / name; }

std::string read_file(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
}

void write_file(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

void save_npy(const std::string& file, const Tensor& tensor) {
  const cli::EncodedNpy encoded = cli::encode_npy(tensor);
  write_file(file, message(encoded.header, encoded.elements()));
}

void Program::SetUp() {
  previous_ = std::filesystem::current_path();
  folder_ = std::filesystem::temp_directory_path() / "opdock-cli-XXXXXX";
  ASSERT_NE(mkdtemp(folder_.data()), nullptr);
  std::filesystem::current_path(folder_);
}

void Program::TearDown() {
  std::filesystem::current_path(previous_);
  std::filesystem::remove_all(folder_);
}

pid_t Program::start(const std::string& program, Arguments arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    pointers[index] = arguments[index].data();
  }
  constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", flags, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", flags, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0, "cannot run ", program);
  return child;
}

Outcome Program::finish(pid_t child) {
  int status = 0;
  require(waitpid(child, &status, 0) == child, "cannot wait for the program");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file("stdout"),
          read_file("stderr")};
}

Outcome Program::spawn(const std::string& program, const Arguments& arguments) {
  return finish(start(program, arguments));
}

Outcome Program::opdock(const Arguments& arguments) { return spawn(OPDOCK_PROGRAM, arguments); }

std::string Program::printed(const Arguments& arguments) {
  const Outcome outcome = opdock(arguments);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  return outcome.out;
}

Json Program::json(Arguments arguments) {
  arguments.emplace_back("--json");
  return Json::parse(printed(arguments));
}

Tensors Program::results(Arguments arguments) {
  std::filesystem::remove("results.npz");
  arguments.insert(arguments.end(), {"--output", "results.npz"});
  EXPECT_EQ(printed(arguments), "");
  return cli::read_npz("results.npz");
}

std::string Program::refusal(const Arguments& arguments, int status) {
  const Outcome outcome = opdock(arguments);
  EXPECT_EQ(outcome.status, status) << testing::PrintToString(arguments);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::StartsWith("opdock: "));
  return outcome.err;
}

}  // namespace opdock::test
