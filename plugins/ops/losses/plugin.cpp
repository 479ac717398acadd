// Loss functions, and top-k accuracy.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_losses", "0.1.0", registry) { opdock::run_registrations(registry); }
