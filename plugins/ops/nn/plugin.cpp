// Convolution and pooling.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_nn", "0.1.0", registry) { opdock::run_registrations(registry); }
