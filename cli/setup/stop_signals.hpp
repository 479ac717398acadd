// Graceful shutdown: a signal stops training between two steps, and does not kill the program.
#pragma once

namespace opdock::cli {

/// Notes Ctrl-C, SIGTERM, a hang-up and a broken pipe from now on. Another Ctrl-C or SIGTERM, a
/// second or more after the first, ends the process at once.
void catch_stop_signals();

/// Throws an Error that names the signal, if one has come.
void fail_if_signalled();

}  // namespace opdock::cli
