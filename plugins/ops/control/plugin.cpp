// Control flow (if, loop and scan), and the sequences, optionals and tensor lists that it passes
// around.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_control", "0.1.0", registry) { opdock::run_registrations(registry); }
