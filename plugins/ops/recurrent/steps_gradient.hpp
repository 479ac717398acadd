// The gradient rules of lstm_steps and gru_steps.
#pragma once

#include <opdock/rewrite.hpp>

namespace opdock::ops {

Values lstm_steps_rule(const Backward& node);
Values gru_steps_rule(const Backward& node);

}  // namespace opdock::ops
