#include "program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace opdock::test {

Arguments with(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

std::filesystem::path prefix_folder() {
  return std::filesystem::path(OPDOCK_PROGRAM).parent_path().parent_path();
}

std::string mock_plugin(const std::string& name) { return OPDOCK_CLI_MOCKS "/" + name + ".so"; }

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
  return read_npz("results.npz");
}

std::string Program::refusal(const Arguments& arguments, int status) {
  const Outcome outcome = opdock(arguments);
  EXPECT_EQ(outcome.status, status) << testing::PrintToString(arguments);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::StartsWith("opdock: "));
  return outcome.err;
}

}  // namespace opdock::test
