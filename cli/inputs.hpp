// The tensors that a model is fed.
#pragma once

#include <opdock/runtime.hpp>
#include <string>
#include <vector>

#include "arrays/npz.hpp"

namespace opdock::cli {

/// read_npz within the runtime's memory limit, since a small archive can hold large arrays.
Tensors read_archive(const Runtime& runtime, const std::filesystem::path& file,
                     const DeclaredDTypes& declared);

/// Reads the values of --input. Where two give the same name, the later wins.
Tensors read_inputs(const Runtime& runtime, const Model& model,
                    const std::vector<std::string>& arguments);

/// Reads the values of --cotangent, for the tensors that `of` names.
Tensors read_cotangents(const Runtime& runtime, const Model& model,
                        const std::vector<std::string>& of,
                        const std::vector<std::string>& arguments);

/// Reads an op's inputs, in order. "-" stands for one that is absent.
std::vector<Tensor> read_op_inputs(const Runtime& runtime, const std::vector<std::string>& files);

/// Inputs of the declared types, with 1 for each dynamic dimension.
Tensors make_inputs(const Model& model);

}  // namespace opdock::cli
