// Ops that gather, scatter, sort, search and group elements by index or by value.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_indexing", "0.1.0", registry) { opdock::run_registrations(registry); }
