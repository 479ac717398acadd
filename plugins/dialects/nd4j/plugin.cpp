// ND4J's ops, under its names and numbers. Those that other frameworks use as they are, such as
// add, relu and the losses, are in plugins/ops.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("dialect_nd4j", "0.1.0", registry) { opdock::run_registrations(registry); }
