// The ops with which reverse-mode autodiff starts, sums, unbroadcasts and stops gradients.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_autodiff", "0.1.0", registry) { opdock::run_registrations(registry); }
