// Ops with the names that the cpu backend gives to functions which several nodes spell.
#include <opdock/plugin.hpp>

OPDOCK_PLUGIN("mock_namesakes", "1", registry) {
  for (const char* name : {"mul_add", "sub_mul_add", "thresholded_relu"}) {
    registry.op(name, "x + 7").elementwise<opdock::Floats>([](auto x) { return x + 7; });
  }
}
