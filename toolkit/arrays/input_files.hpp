// The parts of read_inputs that training and test cases use too.
#pragma once

#include <filesystem>
#include <opdock/arrays.hpp>
#include <opdock/runtime.hpp>

namespace opdock::toolkit {

/// read_npz within the runtime's memory limit, since a small archive can hold large arrays.
Tensors read_archive(const Runtime& runtime, const std::filesystem::path& file,
                     const DeclaredDTypes& declared);

/// As read_inputs, for arrays that are in memory.
Tensors convert_inputs(const Model& model, Tensors arrays);

}  // namespace opdock::toolkit
