// Random tensors.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_random", "0.1.0", registry) { opdock::run_registrations(registry); }
