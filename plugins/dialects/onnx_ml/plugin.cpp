// ONNX's domain ai.onnx.ml: the classical models and preprocessing steps of scikit-learn exports.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_ml", "0.1.0", registry) { opdock::run_registrations(registry); }
