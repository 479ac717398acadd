// TensorFlow's ops that a mapping alone cannot express.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("dialect_tensorflow", "0.1.0", registry) { opdock::run_registrations(registry); }
