#include "cell.hpp"

#include <string>

namespace opdock::cpu {
namespace {

constexpr CellActivation sigmoid_activation{CellActivation::Function::sigmoid};
constexpr CellActivation tanh_activation{CellActivation::Function::tanh};

std::optional<CellActivation> cell_activation(std::string_view name, double alpha, double beta) {
  if (name == "Sigmoid" || name == "Tanh") {
    return name == "Sigmoid" ? sigmoid_activation : tanh_activation;
  }
  CellActivation line{CellActivation::Function::clamped_affine};
  if (name == "Relu") {
    line.clamp.low = 0;
    return line;
  }
  line.slope = static_cast<float>(alpha);
  line.intercept = static_cast<float>(beta);
  if (name == "HardSigmoid") {
    line.clamp = {0, 1};
    return line;
  }
  return name == "Affine" ? std::optional(line) : std::nullopt;
}

std::optional<CellOptions> cell_options(const PropertyReader& properties) {
  CellOptions options{};
  const auto names = properties.property<std::vector<std::string>>("activations");
  const auto alphas = properties.property<std::vector<double>>("alphas");
  const auto betas = properties.property<std::vector<double>>("betas");
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto activation = cell_activation(names[index], alphas[index], betas[index]);
    if (!activation) {
      return std::nullopt;
    }
    options.activations[index] = *activation;
  }
  if (properties.has("clip")) {
    const auto limit = static_cast<float>(properties.property<double>("clip"));
    options.clip = {-limit, limit};
  }
  options.input_forget = properties.property<bool>("input_forget");
  return options;
}

}  // namespace

std::optional<Cell> cell_of(Node node, const Kernels& kernels) {
  const bool is_plain = !node.is("recurrent_steps");
  const std::optional<CellOptions> options =
      is_plain ? CellOptions{{sigmoid_activation, tanh_activation, tanh_activation}}
               : cell_options(node.properties());
  if (!options) {
    return std::nullopt;
  }
  const std::string_view kind = is_plain ? node.op() : node.property<std::string_view>("cell");
  Cell cell{.phases = {},
            .states = kind.starts_with("lstm") ? 2U : 1U,
            .bias_input = node.is("gru_steps") ? 3U : 4U,
            .reverse = node.property<bool>("reverse"),
            .options = *options};
  if (kind.starts_with("lstm")) {
    cell.phases = {{0, 4, kernels.lstm_gates}};
  } else if (kind == "rnn") {
    cell.phases = {{0, 1, kernels.rnn_gates}};
  } else if (is_plain || node.property<bool>("linear_before_reset")) {
    cell.phases = {{0, 3, kernels.gru_gates}};
  } else {
    cell.phases = {{0, 2, kernels.gru_reset_gates}, {2, 1, kernels.gru_candidate_gate}};
  }
  return cell;
}

}  // namespace opdock::cpu
