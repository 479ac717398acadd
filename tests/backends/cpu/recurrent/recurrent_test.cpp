// Recurrent layers that the backend takes whole, their gradients, and those that stay scans.
#include "backends/cpu/cpu_fixture.hpp"

namespace opdock::test {
namespace {

struct RecurrentLayer {
  Value operator()(TestGraph& s) const {
    const bool is_lstm = op == "lstm_layer";
    const std::int64_t rows = (is_lstm ? 4 : (op == "gru_layer" ? 3 : 1)) * hidden;
    const auto weight = [&](const Shape& shape, float limit) {
      return has("fed") ? s.input(shape, -limit, limit) : s.weight(shape, -limit, limit);
    };
    const float limit = hidden < 100 ? 0.2F : 0.05F;
    Values inputs{s.input({steps, batch, 3}), weight({directions, rows, 3}, 1),
                  weight({directions, rows, hidden}, limit)};
    if (is_full) {
      const Shape state{directions, batch, hidden};
      inputs.insert(inputs.end(), {weight({directions, 2 * rows}, 1),
                                   has("lengths") ? s.feed(lengths()) : Value(), s.input(state)});
    }
    if (is_full && is_lstm) {
      inputs.push_back(s.input({directions, batch, hidden}));
      inputs.push_back(has("peepholes") ? weight({directions, 3 * hidden}, 1) : Value());
    }
    const Graph graph = inputs.front().graph();
    const Values outputs = graph.add(op, inputs, properties, is_lstm ? 3 : 2);
    if (has("gradient")) {
      std::erase(inputs, Value());
      const Values cotangents{s.input({steps, directions, batch, hidden})};
      for (const Value gradient : graph.differentiate(outputs, inputs, cotangents).gradients) {
        s.fetch(gradient);
      }
    }
    s.fetch(outputs[1]);
    s.fetch(outputs.back());
    return outputs.front();
  }

  bool has(std::string_view extra) const { return extras.find(extra) != std::string::npos; }

  Tensor lengths() const {
    const Tensor all(DType::int64, {batch});
    for (std::int64_t entry = 0; entry < batch; ++entry) {
      all.data<std::int64_t>()[entry] = (entry + 2) % (steps + 1);
    }
    return all;
  }

  std::string op;
  std::int64_t steps;
  std::int64_t batch;
  std::int64_t hidden;
  Properties properties = {};
  bool is_full = true;
  std::int64_t directions = 1;
  /// Any of "fed" for the weights, "lengths", "peepholes" and "gradient".
  std::string extras = {};
};

// The passes are on, since they make each direction's weights constants.
TEST_P(Cpu, RunsAllTheStepsOfAnLstm) {
  runtime_ = start(true);
  expect_each<RecurrentLayer>({{"lstm_layer", 4, 1, 133},
                               {"lstm_layer", 3, 26, 37, {{"direction", "reverse"}}},
                               {"lstm_layer", 2, 2, 1, {}, false},
                               {"lstm_layer", 3, 26, 150},
                               {"lstm_layer", 3, 4, 37, {}, true, 1, "fed"},
                               {"lstm_layer", 2, 3, 37, {}, true, 1, "fed"},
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

TEST_P(Cpu, RunsAllTheStepsOfOtherCells) {
  runtime_ = start(true);
  using Names = std::vector<std::string>;
  const NamedProperty reverse{"direction", "reverse"};
  const Properties hard{{"activations", Names{"hardsigmoid", "Relu", "Affine"}},
                        {"activation_alpha", std::vector{0.4, 0.7}},
                        {"activation_beta", std::vector{0.3, -0.1}}};
  expect_each<RecurrentLayer>(
      {{"rnn_layer", 4, 1, 300},
       {"rnn_layer", 4, 5, 9, {{"activations", Names{"Relu"}}}, false},
       {"rnn_layer", 4, 7, 70, {reverse}, true, 1, "lengths"},
       {"gru_layer", 3, 1, 210},
       {"gru_layer", 3, 7, 37, {reverse}, true, 1, "lengths fed"},
       {"gru_layer", 2, 2, 37, {}, true, 1, "fed"},
       {"gru_layer", 3, 7, 5, {{"linear_before_reset", true}}, true, 1, "lengths"},
       {"lstm_layer", 3, 5, 150, {}, true, 1, "lengths"},
       {"lstm_layer", 3, 1, 9, {reverse}, true, 1, "lengths"},
       {"lstm_layer", 3, 2, 37, {{"clip", 0.6}}, true, 1, "peepholes"},
       {"lstm_layer", 2, 2, 3, {{"input_forget", true}}},
       {"lstm_layer", 3, 2, 19, hard}},
      "cpu:recurrent_steps");
}

TEST_P(Cpu, LeavesOtherActivationsAndFloat64ToTheScan) {
  runtime_ = start(true);
  const std::vector<std::string> functions{"Sigmoid", "Softsign", "Tanh"};
  expect_each<RecurrentLayer>({{"lstm_layer", 2, 2, 3, {{"activations", functions}}}}, "scan");
  expect_each<RecurrentLayer>({{"lstm_layer", 2, 2, 3}}, "scan", 1, DType::float64);
}

TEST_P(Cpu, WidensRecurrentWeightsOfSixteenBits) {
  runtime_ = start(true);
  expect_each<RecurrentLayer>({{"gru_layer", 2, 2, 90}}, "cpu:recurrent_steps", 1, DType::float16);
}

TEST_P(Cpu, BackpropagatesThroughAllTheSteps) {
  runtime_ = start(true);
  for (const std::string cell : {"lstm", "gru"}) {
    const std::string op = cell + "_layer";
    Properties forward;
    if (cell == "gru") {
      forward.push_back({"linear_before_reset", true});
    }
    Properties reverse = forward;
    reverse.push_back({"direction", "reverse"});
    expect_each<RecurrentLayer>({{op, 3, 2, 170, forward, true, 1, "fed gradient"},
                                 {op, 4, 26, 7, reverse, true, 1, "fed gradient"},
                                 {op, 1, 1, 1, forward, false, 1, "fed gradient"},
                                 {op, 0, 2, 3, reverse, true, 1, "fed gradient"}},
                                "cpu:" + cell + "_steps_gradient");
  }
}

}  // namespace
}  // namespace opdock::test
