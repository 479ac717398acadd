// Resampling, colour spaces, and the ops of object detection.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_image", "0.1.0", registry) { opdock::run_registrations(registry); }
