#include "filter_program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <opdock/error.hpp>

namespace opdock::cli {
namespace {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A temporary file in place of a pipe, which would deadlock unless it were read while written.
Stream unnamed_file(std::string_view contents) {
  Stream file(std::tmpfile(), std::fclose);
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    fail(ErrorCode::internal, "cannot write a temporary file: ", std::strerror(errno));
  }
  return file;
}

std::string contents_of(const Stream& file) {
  std::string contents;
  std::array<char, 4096> block{};
  while (const ssize_t count =
             pread(fileno(file.get()), block.data(), block.size(), std::ssize(contents))) {
    require(count > 0, ErrorCode::internal, "cannot read a temporary file");
    contents.append(block.data(), count);
  }
  return contents;
}

}  // namespace

std::string filter_through(std::vector<std::string> command, std::string_view input) {
  const Stream source = unnamed_file(input);
  const Stream sink = unnamed_file("");
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(source.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(sink.get()), STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(error == 0, ErrorCode::internal, "cannot run `", command.front(),
          "`: ", std::strerror(error));
  int status = 0;
  require(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0,
          ErrorCode::internal, "`", command.front(), "` failed");
  return contents_of(sink);
}

}  // namespace opdock::cli
