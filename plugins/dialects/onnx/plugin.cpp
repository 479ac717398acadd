// ONNX's ops that a mapping alone cannot express. Those of ai.onnx.ml are in ../onnx_ml.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("dialect_onnx", "0.1.0", registry) { opdock::run_registrations(registry); }
