// Normalisation layers: batch, layer, RMS, group, instance and others.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_normalization", "0.1.0", registry) { opdock::run_registrations(registry); }
