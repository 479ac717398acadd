// From the program's arguments to a verb.
#pragma once

namespace opdock::cli {

/// Runs the verb, which throws to fail. Returns 0, or 2 after a message on wrong usage.
int execute_command_line(int count, char** arguments);

}  // namespace opdock::cli
