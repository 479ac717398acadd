#include "model_file.hpp"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <opdock/error.hpp>
#include <opdock/importing/format_detection.hpp>
#include <opdock/importing/protobuf_wire_format.hpp>
#include <set>
#include <utility>

namespace opdock::tensorflow_import {
namespace {

using importing::merge_message;
using importing::merge_message_except;

/// The file that holds the graph, or nothing for a folder that is no SavedModel.
std::filesystem::path graph_file_of(const std::filesystem::path& path) {
  if (!is_directory(path)) {
    return path;
  }
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (exists(path / name)) {
      return path / name;
    }
  }
  return {};
}

/// Says what a folder holds instead of a SavedModel, by the first file that tells.
[[noreturn]] void refuse_folder(const std::filesystem::path& folder) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kinds{{
      {".onnx", "give that file"},
      {".pb", "give that file"},
      {".pbtxt", "give that file"},
      {".meta", "give that file"},
      {".keras", importing::keras_advice},
      {".h5", importing::keras_advice},
      {".pt", importing::pytorch_advice},
      {".pth", importing::pytorch_advice},
      {".safetensors", importing::reexport_advice},
  }};
  constexpr const char* fault = "this folder is not a model: it has no saved_model.pb";
  const std::set<std::filesystem::path> entries(std::filesystem::directory_iterator(folder), {});
  for (const auto& [extension, advice] : kinds) {
    for (const std::filesystem::path& entry : entries) {
      require(entry.extension() != extension, fault, ". It holds ", entry.filename().native(), "; ",
              advice);
    }
  }
  fail(fault, "; give a SavedModel's own folder, or a model's file");
}

std::filesystem::path required_graph_file(const std::filesystem::path& path) {
  std::filesystem::path file = graph_file_of(path);
  if (file.empty()) {
    refuse_folder(path);
  }
  return file;
}

/// Binary files have a control character among their first bytes, as a field's tag or length.
bool is_text(std::string_view bytes) {
  constexpr std::size_t enough = 512;
  return std::ranges::none_of(bytes.substr(0, enough), [](unsigned char letter) {
    return letter < ' ' && std::isspace(letter) == 0;
  });
}

std::optional<std::string_view> first_payload(std::string_view bytes, int number) {
  while (!bytes.empty()) {
    if (const importing::WireField field = importing::take_field(bytes); field.number == number) {
      return field.payload;
    }
  }
  return std::nullopt;
}

/// Field 1 of a GraphDef is a node, whose field 2 is an op's name. In a MetaGraph that place holds
/// a message or nothing.
bool is_graph_def(std::string_view bytes) {
  const std::string_view op = first_payload(first_payload(bytes, 1).value_or(""), 2).value_or("");
  return !op.empty() && op.front() > ' ';
}

class FirstTextError : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int column, const std::string& cause) override {
#else
  void RecordError(int line, int column, absl::string_view cause) override {
#endif
    if (text.empty()) {
      text = message("line ", line + 1, ", column ", column + 1, ": ", std::string(cause));
    }
  }

  std::string text;
};

}  // namespace

int probe_model(const std::string& path) {
  const std::filesystem::path file = graph_file_of(path);
  if (file.stem() == "saved_model" && file.extension() != ".onnx") {
    return 95;
  }
  if (!is_regular_file(file)) {
    // Loading a folder says why it is no SavedModel, unless another importer can read it.
    return file.empty() ? 1 : 0;
  }
  std::string start(16, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  const std::filesystem::path extension = file.extension();
  if (extension == ".pb") {
    // ONNX files and SavedModels start with a number; only a SavedModel has field 2 next.
    return start.front() != '\x08' || start.starts_with("\x08\x01\x12") ? 70 : 10;
  }
  if (extension == ".pbtxt" || extension == ".meta" || extension == ".graphdef") {
    return 70;
  }
  return start.starts_with("node {") ? 50 : 0;
}

ModelFile::ModelFile(const std::filesystem::path& path) : file_(required_graph_file(path)) {
  try {
    if (is_text(file_.bytes())) {
      parse_text();
    } else {
      parse_binary();
    }
    require(model_->meta_graphs_size() > 0 && model_->meta_graphs(0).graph_def().node_size() > 0,
            "it has no nodes");
  } catch (const Error& error) {
    const std::string other_format = importing::describe_other_format(file_.bytes());
    require(other_format.empty(), "not a model that opdock reads: ", other_format);
    fail("not a valid TensorFlow model: ", error.what());
  }
}

std::optional<std::string_view> ModelFile::content_of(const proto::TensorValue& tensor) const {
  const auto found = contents_.find(&tensor);
  return found == contents_.end() ? std::nullopt : std::optional(found->second);
}

void ModelFile::parse_text() {
  constexpr int deepest_message = 100;
  proto::TextFile& text = *proto::TextFile::default_instance().New(model_->GetArena());
  std::string_view bytes = file_.bytes();
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  bytes.remove_prefix(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  importing::MemoryLimitedInput stream(bytes, text);
  FirstTextError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(deepest_message);
  parser.RecordErrorsTo(&error);
  const bool parsed = parser.Parse(&stream, &text);
  stream.check_memory();
  require(parsed, "its text does not parse: ", error.text);

  is_saved_model_ = text.meta_graphs_size() > 0;
  if (is_saved_model_) {
    model_->mutable_meta_graphs()->Swap(text.mutable_meta_graphs());
    return;
  }
  proto::MetaGraph& meta = *model_->add_meta_graphs();
  meta.mutable_meta_info_def()->Swap(text.mutable_meta_info_def());
  meta.mutable_saver_def()->Swap(text.mutable_saver_def());
  meta.mutable_signature_def()->Swap(text.mutable_signature_def());
  proto::GraphDef& graph = *meta.mutable_graph_def();
  if (text.has_graph_def()) {
    graph.Swap(text.mutable_graph_def());
  } else {
    graph.mutable_node()->Swap(text.mutable_node());
    graph.mutable_library()->Swap(text.mutable_library());
    graph.mutable_versions()->Swap(text.mutable_versions());
  }
}

void ModelFile::parse_binary() {
  const std::string_view bytes = file_.bytes();
  is_saved_model_ = bytes.starts_with('\x08') || file_.path().stem() == "saved_model";
  if (!bytes.starts_with('\x08') && is_graph_def(bytes)) {
    is_saved_model_ = false;
    parse_graph(bytes, *model_->add_meta_graphs()->mutable_graph_def());
  } else if (is_saved_model_) {
    merge_message_except(*model_, bytes, proto::SavedModel::kMetaGraphsFieldNumber,
                         [this](std::string_view meta) { parse_meta_graph(meta); });
  } else {
    parse_meta_graph(bytes);
  }
}

void ModelFile::parse_meta_graph(std::string_view bytes) {
  proto::MetaGraph& meta = *model_->add_meta_graphs();
  merge_message_except(
      meta, bytes, proto::MetaGraph::kGraphDefFieldNumber,
      [&](std::string_view graph) { parse_graph(graph, *meta.mutable_graph_def()); });
}

void ModelFile::parse_graph(std::string_view bytes, proto::GraphDef& graph) {
  constexpr std::size_t large_node = 4096;
  merge_message_except(graph, bytes, proto::GraphDef::kNodeFieldNumber,
                       [&](std::string_view payload) {
                         proto::Node& node = *graph.add_node();
                         if (payload.size() < large_node) {
                           merge_message(node, payload);
                           return;
                         }
                         merge_message_except(node, payload, proto::Node::kAttrFieldNumber,
                                              [&](std::string_view attribute) {
                                                parse_large_attribute(attribute, *node.add_attr());
                                              });
                       });
}

void ModelFile::parse_large_attribute(std::string_view bytes, proto::Attribute& attribute) {
  merge_message_except(
      attribute, bytes, proto::Attribute::kValueFieldNumber, [&](std::string_view value) {
        merge_message_except(
            *attribute.mutable_value(), value, proto::AttributeValue::kTensorFieldNumber,
            [&](std::string_view payload) {
              proto::TensorValue* tensor = attribute.mutable_value()->mutable_tensor();
              merge_message_except(*tensor, payload, proto::TensorValue::kTensorContentFieldNumber,
                                   [&](std::string_view content) { contents_[tensor] = content; });
            });
      });
}

}  // namespace opdock::tensorflow_import
