// The ops of the domain com.microsoft that ONNX Runtime's optimiser and quantisers leave in models,
// where a mapping alone cannot express them.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_microsoft", "0.1.0", registry) {
  opdock::ops::define_fused_ops(registry);
  opdock::ops::define_block_weights(registry);
  opdock::ops::define_four_bit_products(registry);
  opdock::ops::define_quantized_layers(registry);
}
