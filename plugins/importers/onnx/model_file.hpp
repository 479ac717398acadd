// A parsed model whose weights are still in its file.
#pragma once

#include <opdock/importing/protobuf_parsing.hpp>
#include <opdock/importing/source_file.hpp>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "messages.hpp"

namespace opdock::onnx_import {

class ModelFile {
 public:
  explicit ModelFile(const importing::SourceFile& file);

  const importing::SourceFile& file() const { return file_; }
  /// The initializers of its main graph lack their raw_data: see raw_data_of.
  const proto::ModelProto& model() const { return *model_; }
  /// The part of the file that is this tensor's raw_data, if that was left out of the model.
  std::optional<std::string_view> raw_data_of(const proto::TensorProto& tensor) const;

 private:
  void parse_model();
  void parse_graph(std::string_view bytes);
  void parse_initializer(std::string_view bytes);

  const importing::SourceFile& file_;
  importing::ArenaMessage<proto::ModelProto> model_;
  std::unordered_map<const proto::TensorProto*, std::string_view> raw_data_;
};

}  // namespace opdock::onnx_import
