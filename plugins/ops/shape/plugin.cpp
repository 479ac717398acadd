// Ops that move, select or describe elements without computing on them.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_shape", "0.1.0", registry) {
  opdock::ops::define_views(registry);
  opdock::ops::define_measures(registry);
  opdock::ops::define_permute(registry);
  opdock::ops::define_broadcast(registry);
  opdock::ops::define_concat(registry);
  opdock::ops::define_slice(registry);
  opdock::ops::define_gather(registry);
  opdock::ops::define_pad(registry);
  opdock::ops::define_range(registry);
  opdock::ops::define_checks(registry);
}
