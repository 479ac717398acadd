// The forms of attention, and the other layers of sequence models.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_transformer", "0.1.0", registry) {
  opdock::ops::define_onnx_attention(registry);
  opdock::ops::define_microsoft_attention(registry);
  opdock::ops::define_group_query_attention(registry);
  opdock::ops::define_grown_cache(registry);
  opdock::ops::define_rotary_embedding(registry);
  opdock::ops::define_linear_attention(registry);
  opdock::ops::define_causal_convolution(registry);
}
