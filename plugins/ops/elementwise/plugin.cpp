// Ops that compute each element on its own, with NumPy's broadcasting.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_elementwise", "0.1.0", registry) { opdock::run_registrations(registry); }
