// The activation functions that a recurrent layer names in its properties.
#pragma once

#include <opdock/graph.hpp>
#include <string>
#include <vector>

namespace opdock::ops {

struct Activation {
  Value operator()(Value x) const;

  /// In the letter case of ONNX's specification.
  std::string name;
  /// Each counts only for a function that has such a parameter.
  double alpha = 0;
  double beta = 0;
};

/// The functions of these names, in any letter case. Each that has an alpha or a beta takes the
/// next one of the layer's `activation_alpha` or `activation_beta`, or else its default.
std::vector<Activation> read_activations(const PropertyReader& layer,
                                         const std::vector<std::string>& names);

}  // namespace opdock::ops
