// The update rules of optimisers.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_optimizers", "0.1.0", registry) { opdock::run_registrations(registry); }
