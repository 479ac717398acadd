// Ops that reshape, move or describe elements without computing on them, and checks of inputs.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_shape", "0.1.0", registry) { opdock::run_registrations(registry); }
