#include "probe.hpp"

#include <filesystem>
#include <opdock/importing/format_detection.hpp>
#include <opdock/importing/mapped_file.hpp>

namespace opdock::onnx_import {
namespace {

/// A ModelProto starts with its ir_version, and then the tag of one of its fields 2 to 8.
bool starts_like_model(std::string_view bytes) {
  constexpr std::string_view second_tags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() > 2 && bytes[0] == '\x08' && static_cast<signed char>(bytes[1]) > 0 &&
         second_tags.find(bytes[2]) != std::string_view::npos;
}

}  // namespace

int probe_model(const std::string& path) {
  if (path.ends_with(".onnx") && !std::filesystem::is_directory(path)) {
    return 90;
  }
  if (!std::filesystem::is_regular_file(path)) {
    return 0;
  }
  const importing::MappedFile file(path);
  if (starts_like_model(file.bytes())) {
    // TensorFlow's saved_model.pb starts in the same way.
    return path.ends_with(".pb") ? 20 : 60;
  }
  // Loading it says what it is, unless another importer can read it.
  return importing::describe_other_format(file.bytes()).empty() ? 0 : 1;
}

}  // namespace opdock::onnx_import
