// Fourier transforms and window functions.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_signal", "0.1.0", registry) { opdock::run_registrations(registry); }
