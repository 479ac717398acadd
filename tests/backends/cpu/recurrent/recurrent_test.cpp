// LSTMs and GRUs that the backend takes whole, and those that stay scans.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct RecurrentLayer {
  Value operator()(TestGraph& s) const {
    const bool is_lstm = op == "lstm_layer";
    const std::int64_t rows = (is_lstm ? 4 : 3) * hidden;
    Values inputs{s.input({steps, batch, 3}), s.weight({directions, rows, 3}),
                  s.weight({directions, rows, hidden}, -0.2F, 0.2F)};
    if (is_full) {
      const Shape state{directions, batch, hidden};
      inputs.insert(inputs.end(), {s.weight({directions, 2 * rows}), Value(), s.input(state),
                                   is_lstm ? s.input(state) : Value()});
    }
    const Values outputs = inputs.front().graph().add(op, inputs, properties, is_lstm ? 3 : 2);
    s.fetch(outputs[1]);
    s.fetch(outputs.back());
    return outputs.front();
  }

  std::string op;
  std::int64_t steps;
  std::int64_t batch;
  std::int64_t hidden;
  Properties properties = {};
  bool is_full = true;
  std::int64_t directions = 1;
};

// The passes are on, since they make each direction's weights constants.
TEST_P(Cpu, RunsAllTheStepsOfAnLstm) {
  runtime_ = start(true);
  expect_each<RecurrentLayer>({{"lstm_layer", 4, 1, 133},
                               {"lstm_layer", 3, 26, 37, {{"direction", "reverse"}}},
                               {"lstm_layer", 2, 2, 1, {}, false},
                               {"lstm_layer", 0, 2, 5},
                               {"lstm_layer", 2, 0, 5}},
                              "cpu:lstm_steps");
  expect_each<RecurrentLayer>({{"lstm_layer", 3, 2, 9, {{"direction", "bidirectional"}}, true, 2}},
                              "cpu:lstm_steps", 2);
}

TEST_P(Cpu, RunsAllTheStepsOfAGru) {
  runtime_ = start(true);
  const NamedProperty late_reset{"linear_before_reset", true};
  expect_each<RecurrentLayer>(
      {{"gru_layer", 4, 2, 120, {late_reset}},
       {"gru_layer", 3, 3, 7, {late_reset, {"direction", "reverse"}}, false}},
      "cpu:gru_steps");
}

TEST_P(Cpu, LeavesUnusualCellsToTheScan) {
  runtime_ = start(true);
  const std::vector<std::string> functions{"Sigmoid", "Relu", "Tanh"};
  expect_each<RecurrentLayer>({{"gru_layer", 2, 2, 3},
                               {"lstm_layer", 2, 2, 3, {{"clip", 0.1}}},
                               {"lstm_layer", 2, 2, 3, {{"input_forget", true}}},
                               {"lstm_layer", 2, 2, 3, {{"activations", functions}}}},
                              "scan");
}

}  // namespace
}  // namespace opdock::test
