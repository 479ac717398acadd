// Turns every failure into a message and an exit status.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <iostream>
#include <new>

#include "parsing/command_line.hpp"
#include "printing/terminal.hpp"

namespace opdock::cli {
namespace {

constexpr int exit_failure = 1;

/// A write that cannot be done must fail, and neither end the program nor land in another file.
void turn_bad_writes_into_errors() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDONLY);  // It takes the lowest free number, which is this one.
    }
  }
}

int guarded_main(int count, char** arguments) {
  turn_bad_writes_into_errors();
  try {
    const int status = execute_command_line(count, arguments);
    if (std::cout.flush()) {
      return status;
    }
    report("cannot write to standard output");
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return exit_failure;
}

}  // namespace
}  // namespace opdock::cli

int main(int count, char** arguments) { return opdock::cli::guarded_main(count, arguments); }
