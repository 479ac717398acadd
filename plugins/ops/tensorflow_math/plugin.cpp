// The arithmetic that TensorFlow has and ONNX lacks.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_tensorflow_math", "0.1.0", registry) {
  opdock::ops::define_arithmetic(registry);
  opdock::ops::define_conditions(registry);
  opdock::ops::define_bits(registry);
  opdock::ops::define_classes(registry);
  opdock::ops::define_fake_quantize(registry);
  opdock::ops::define_multinomial(registry);
  opdock::ops::define_random(registry);
  opdock::ops::define_parsing(registry);
  opdock::ops::define_search_sorted(registry);
  opdock::ops::define_segments(registry);
  opdock::ops::define_special_functions(registry);
}
