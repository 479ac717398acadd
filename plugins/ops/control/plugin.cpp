// Branches and loops, and the sequences and optionals that they pass around.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_control", "0.1.0", registry) {
  opdock::ops::define_branch(registry);
  opdock::ops::define_loop(registry);
  opdock::ops::define_scan(registry);
  opdock::ops::define_sequence(registry);
  opdock::ops::define_optional(registry);
  opdock::ops::define_gradient_roles(registry);
  opdock::ops::define_sparse_gradients(registry);
}
