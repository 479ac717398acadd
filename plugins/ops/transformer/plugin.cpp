// Attention, rotary embeddings and KV caches.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_transformer", "0.1.0", registry) { opdock::run_registrations(registry); }
