// Ops on strings.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_text", "0.1.0", registry) { opdock::run_registrations(registry); }
