#include "probe.hpp"

#include <opdock/importing/format_detection.hpp>
#include <opdock/importing/protobuf_wire_format.hpp>
#include <string_view>

#include "messages.hpp"

namespace opdock::onnx_import {
namespace {

/// A ModelProto starts with its ir_version, and then the tag of one of its fields 2 to 8.
bool starts_like_model(std::string_view bytes) {
  constexpr std::string_view second_tags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return bytes.size() > 2 && bytes[0] == '\x08' && static_cast<signed char>(bytes[1]) > 0 &&
         second_tags.find(bytes[2]) != std::string_view::npos;
}

/// Fields may come in any order, and old writers leave out ir_version. No message of TensorFlow's
/// files has both a field 7 and a field 8.
bool has_graph_and_opsets(std::string_view bytes) {
  return importing::peek_field(bytes, proto::ModelProto::kGraphFieldNumber) &&
         importing::peek_field(bytes, proto::ModelProto::kOpsetImportFieldNumber);
}

}  // namespace

int probe_model(const importing::ModelSource& source) {
  if (source.name().ends_with(".onnx") && !source.is_folder()) {
    return 90;
  }
  if (!source.is_file()) {
    return 0;
  }
  const std::string_view bytes = source.file().bytes();
  if (starts_like_model(bytes)) {
    // TensorFlow's saved_model.pb starts in the same way.
    return source.name().ends_with(".pb") ? 20 : 60;
  }
  if (!importing::describe_other_format(bytes).empty()) {
    return 1;  // Loading it says what it is, unless another importer can read it.
  }
  return has_graph_and_opsets(bytes) ? 3 : 0;
}

}  // namespace opdock::onnx_import
