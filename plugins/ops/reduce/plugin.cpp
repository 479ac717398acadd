// Ops that combine the elements along axes: reductions, running sums and softmax.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_reduce", "0.1.0", registry) { opdock::run_registrations(registry); }
