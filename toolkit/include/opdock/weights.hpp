// Weights in a file of their own, in the safetensors format. Every error names the file.
#pragma once

#include <filesystem>
#include <map>
#include <opdock/api.hpp>
#include <opdock/model.hpp>
#include <string>

namespace opdock {

/// The free text of a file, by key.
using WeightsMetadata = std::map<std::string, std::string>;

/// The tensors are the caller's own: they do not depend on the file.
OPDOCK_API Tensors read_weights(const std::filesystem::path& file);
/// Checks the file as read_weights does, but reads no tensor.
OPDOCK_API WeightsMetadata read_weights_metadata(const std::filesystem::path& file);

/// Replaces the file atomically.
OPDOCK_API void write_weights(const std::filesystem::path& file, const Tensors& weights,
                              const WeightsMetadata& metadata = {});

/// Model::with_weights for the tensors of a file.
OPDOCK_API Model load_weights(const Model& model, const std::filesystem::path& file);

}  // namespace opdock
