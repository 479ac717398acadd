// Recurrent layers: RNN, GRU and LSTM.
#include <opdock/registration.hpp>

OPDOCK_PLUGIN("ops_recurrent", "0.1.0", registry) { opdock::run_registrations(registry); }
