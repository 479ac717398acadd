// One of a model's files, which is on disk or in the caller's memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <opdock/error.hpp>
#include <opdock/graph.hpp>
#include <opdock/importing/mapped_file.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace opdock::importing {

/// Keep it only while importing. ModelSource makes these.
class SourceFile {
 public:
  /// Maps a file on disk.
  explicit SourceFile(const std::filesystem::path& path)
      : name_(path), mapping_(path), bytes_(mapping_->bytes()) {}
  /// Refers to bytes in memory.
  SourceFile(std::string name, std::string_view bytes) : name_(std::move(name)), bytes_(bytes) {}

  bool is_in_memory() const { return !mapping_.has_value(); }
  /// Its path, or the name that it was given in memory.
  const std::string& name() const { return name_; }
  /// They may have any alignment.
  std::string_view bytes() const { return bytes_; }
  /// Where a part of `bytes` starts.
  std::uint64_t offset_of(std::string_view part) const { return part.data() - bytes_.data(); }

  /// A tensor of the elements at `offset`, for add_weight, add_input and constant. It outlasts the
  /// file. Fails if the file is too short. One from disk is read by Graph::map_file, so the host
  /// can release it once it is packed; one from memory is a copy.
  Tensor weight(Graph graph, std::uint64_t offset, DType dtype, const Shape& shape) const;

 private:
  std::string name_;
  std::optional<MappedFile> mapping_;
  std::string_view bytes_;
};

inline Tensor SourceFile::weight(Graph graph, std::uint64_t offset, DType dtype,
                                 const Shape& shape) const {
  if (!is_in_memory()) {
    return graph.map_file(name_, offset, dtype, shape);
  }
  require(dtype != DType::unknown && dtype != DType::string && !is_container(dtype), "a ", dtype,
          " tensor cannot be read from a file's bytes");
  require(is_known(shape), "the shape ", shape, " has a negative size");
  const auto size = static_cast<std::uint64_t>(
      multiply_dims(element_count(shape), static_cast<std::int64_t>(size_of(dtype))));
  require(offset <= bytes_.size() && size <= bytes_.size() - offset,
          name_.empty() ? "the model" : name_, " is too short: it has ", bytes_.size(),
          " bytes, but ", size, " are needed at offset ", offset);
  Tensor tensor(dtype, shape);
  std::ranges::copy(bytes_.substr(offset, size), tensor.data_as<char>());
  return tensor;
}

}  // namespace opdock::importing
