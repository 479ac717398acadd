#include "model_file.hpp"

#include <opdock/error.hpp>
#include <opdock/importing/format_detection.hpp>
#include <opdock/importing/protobuf_wire_format.hpp>

namespace opdock::onnx_import {

ModelFile::ModelFile(const importing::SourceFile& file) : file_(file) {
  try {
    parse_model();
  } catch (const Error& error) {
    const std::string other_format = importing::describe_other_format(file_.bytes());
    require(other_format.empty(), "not a model that opdock reads: ", other_format);
    throw error.within("not a valid ONNX model");
  }
}

std::optional<std::string_view> ModelFile::raw_data_of(const proto::TensorProto& tensor) const {
  const auto found = raw_data_.find(&tensor);
  return found == raw_data_.end() ? std::nullopt : std::optional(found->second);
}

void ModelFile::parse_model() {
  importing::merge_message_except(*model_, file_.bytes(), proto::ModelProto::kGraphFieldNumber,
                                  [this](std::string_view graph) { parse_graph(graph); });
  require(model_->has_graph(), "it has no graph");
}

void ModelFile::parse_graph(std::string_view bytes) {
  importing::merge_message_except(
      *model_->mutable_graph(), bytes, proto::GraphProto::kInitializerFieldNumber,
      [this](std::string_view initializer) { parse_initializer(initializer); });
}

void ModelFile::parse_initializer(std::string_view bytes) {
  proto::TensorProto* tensor = model_->mutable_graph()->add_initializer();
  importing::merge_message_except(
      *tensor, bytes, proto::TensorProto::kRawDataFieldNumber,
      [this, tensor](std::string_view raw_data) { raw_data_[tensor] = raw_data; });
}

}  // namespace opdock::onnx_import
