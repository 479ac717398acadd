// The layers of neural networks.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_nn", "0.1.0", registry) {
  opdock::ops::define_convolution(registry);
  opdock::ops::define_transposed_convolution(registry);
  opdock::ops::define_convolution_gradient(registry);
  opdock::ops::define_pool(registry);
  opdock::ops::define_batch_norm(registry);
  opdock::ops::define_layer_norm(registry);
  opdock::ops::define_attention(registry);
  opdock::ops::define_dropout(registry);
}
