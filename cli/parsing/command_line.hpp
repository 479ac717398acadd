// Parses the program's arguments, and calls the verb that they name.
#pragma once

namespace opdock::cli {

/// Runs the verb, which throws to fail. Returns 0, or 2 after a message on wrong usage.
int execute_command_line(int count, char** arguments);

}  // namespace opdock::cli
