// Tensors in NumPy's .npy and .npz files. An error in reading a file starts with its name.
#pragma once

#include <filesystem>
#include <functional>
#include <opdock/api.hpp>
#include <opdock/model.hpp>
#include <string>

namespace opdock {

/// NumPy saves a dtype that it lacks, such as bfloat16, as raw bytes. `declared` says which dtype
/// such bytes are, and has no effect on any other file.
OPDOCK_API Tensor read_npy(const std::filesystem::path& file, DType declared = DType::unknown);

/// Gives read_npy's `declared` for each array of an archive.
using DeclaredDTypes = std::function<DType(const std::string& key)>;

OPDOCK_API Tensors read_npz(const std::filesystem::path& file,
                            const DeclaredDTypes& declared = nullptr);

/// Both replace the file atomically. Strings are saved as unicode, or as bytes unless all of a
/// tensor's are UTF-8.
OPDOCK_API void write_npy(const std::filesystem::path& file, const Tensor& array);
OPDOCK_API void write_npz(const std::filesystem::path& file, const Tensors& arrays);

/// Turns sequences and optionals into plain arrays, which write_npz takes. A sequence's items get
/// the keys NAME/0, NAME/1 and so on, an optional becomes its value, and an empty one is left out.
OPDOCK_API Tensors flatten_containers(const Tensors& values);

}  // namespace opdock
