// The files beside a model that hold its tensors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <opdock/graph.hpp>
#include <opdock/importing/mapped_file.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "messages.hpp"

namespace opdock::onnx_import {

/// A tensor's bytes. `file` is null if they are in a parsed message and not in a mapped file.
struct StoredBytes {
  std::string_view bytes;
  const importing::MappedFile* file = nullptr;
};

class ExternalData {
 public:
  /// `owner` is the file that names the others.
  explicit ExternalData(std::filesystem::path owner) : owner_(std::move(owner)) {}

  /// The `size` bytes of an external tensor, valid as long as this object.
  StoredBytes find(const proto::TensorProto& tensor, std::uint64_t size);
  /// Makes the files that were read part of the model.
  void declare_files(Graph graph) const;

 private:
  const importing::MappedFile& open_location(const std::string& location);

  std::filesystem::path owner_;
  /// Keyed by canonical path, since many locations can name one file.
  std::map<std::filesystem::path, importing::MappedFile> files_;
  std::map<std::string, const importing::MappedFile*> locations_;
};

}  // namespace opdock::onnx_import
