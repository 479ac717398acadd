// Tensors stored as small codes with a scale and a zero point, and products of them.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_quantization", "0.1.0", registry) {
  opdock::ops::define_quantize(registry);
  opdock::ops::define_integer_products(registry);
  opdock::ops::define_dequantized_products(registry);
  opdock::ops::define_unpack_bits(registry);
}
