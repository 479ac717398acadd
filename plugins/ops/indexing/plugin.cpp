// Ops that select, order and rearrange elements by position or by value.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_indexing", "0.1.0", registry) {
  opdock::ops::define_gather_nd(registry);
  opdock::ops::define_scatter(registry);
  opdock::ops::define_index_checks(registry);
  opdock::ops::define_top_k(registry);
  opdock::ops::define_unique(registry);
  opdock::ops::define_nonzero(registry);
  opdock::ops::define_cumulative(registry);
  opdock::ops::define_diagonals(registry);
  opdock::ops::define_reverse_sequence(registry);
  opdock::ops::define_spatial(registry);
}
