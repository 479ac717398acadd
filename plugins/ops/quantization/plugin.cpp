// Quantisation to int8, int4 or float8, and matmul and convolution of quantised tensors.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_quantization", "0.1.0", registry) { opdock::run_registrations(registry); }
