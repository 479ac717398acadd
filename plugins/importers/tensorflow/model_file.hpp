// Reading a GraphDef, a MetaGraph or a SavedModel, binary or text.
#pragma once

#include <opdock/importing/model_source.hpp>
#include <opdock/importing/protobuf_parsing.hpp>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "tensorflow_files.pb.h"

namespace opdock::tensorflow_import {

/// How surely it is a TensorFlow model, from 0 to 100.
int probe_model(const importing::ModelSource& source);

class ModelFile {
 public:
  /// `source` is a file, or a SavedModel's folder.
  explicit ModelFile(const importing::ModelSource& source);

  /// A GraphDef or a MetaGraph appears as a SavedModel with one MetaGraph.
  const proto::SavedModel& model() const { return *model_; }
  bool is_saved_model() const { return is_saved_model_; }
  /// The file that holds the graph, and those beside it.
  const importing::ModelSource& source() const { return source_; }
  const importing::SourceFile& file() const { return source_.file(); }
  /// The contents of a large constant, which parsing leaves in the file.
  std::optional<std::string_view> content_of(const proto::TensorValue& tensor) const;

 private:
  void parse_text();
  void parse_binary();
  void parse_meta_graph(std::string_view bytes);
  void parse_graph(std::string_view bytes, proto::GraphDef& graph);
  void parse_large_attribute(std::string_view bytes, proto::Attribute& attribute);

  importing::ModelSource source_;
  importing::ArenaMessage<proto::SavedModel> model_;
  bool is_saved_model_ = false;
  std::unordered_map<const proto::TensorValue*, std::string_view> contents_;
};

}  // namespace opdock::tensorflow_import
