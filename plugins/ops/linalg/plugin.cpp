// Matrix multiplication, factorisations and solvers.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_linalg", "0.1.0", registry) { opdock::run_registrations(registry); }
