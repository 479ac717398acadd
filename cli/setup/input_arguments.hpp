// Reads the tensors that arguments of the form [NAME=]FILE name.
#pragma once

#include <opdock/runtime.hpp>
#include <string>
#include <vector>

namespace opdock::cli {

/// Reads the values of --input. Where two give the same name, the later wins.
Tensors read_input_arguments(const Runtime& runtime, const Model& model,
                             const std::vector<std::string>& arguments);

/// Reads the values of --cotangent, for the tensors that `of` names.
Tensors read_cotangent_arguments(const Runtime& runtime, const Model& model,
                                 const std::vector<std::string>& of,
                                 const std::vector<std::string>& arguments);

/// Reads an op's inputs, in order. "-" stands for one that is absent.
std::vector<Tensor> read_op_inputs(const Runtime& runtime, const std::vector<std::string>& files);

/// As read_input_arguments, but with no arguments the inputs are made up.
Tensors read_or_make_inputs(const Runtime& runtime, const Model& model,
                            const std::vector<std::string>& arguments);

}  // namespace opdock::cli
