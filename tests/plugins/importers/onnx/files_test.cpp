#include <array>
#include <string>

#include "onnx_fixture.hpp"

namespace opdock::test {
namespace {

constexpr const char* doubling_node = "node {op_type: 'Times' input: 'x' output: 'y'}";

TEST_F(OnnxImporter, RecognisesAModelByItsContent) {
  const std::string bytes = model_of(message(x_to_y, doubling_node)).SerializeAsString();
  EXPECT_EQ(y_of(runtime().load(folder.write("download", bytes))), 2);
  EXPECT_EQ(y_of(runtime().load(folder.write("model.pb", bytes))), 2);
}

TEST_F(OnnxImporter, SaysWhatAFileIsInstead) {
  const auto load_bytes = [&](std::string_view bytes) {
    return runtime().load(folder.write("model.onnx", bytes));
  };
  EXPECT_ERROR(load_bytes(""), "model.onnx", "empty");
  EXPECT_ERROR(load_bytes("Some notes."), "not a valid ONNX model");
  EXPECT_ERROR(load_bytes("\x08\x08"), "no graph");
  EXPECT_ERROR(load("name: 'hollow'").run({}), "no outputs");
}

TEST_F(OnnxImporter, NamesOtherKindsOfFileWhateverTheirExtension) {
  using namespace std::string_literals;
  const std::string zip = "PK\x03\x04"s + std::string(26, '\0');
  const std::vector<std::array<std::string, 3>> kinds{
      {"version https://git-lfs.github.com/spec/v1\nsize 5\n", "Git LFS", "git lfs pull"},
      {"\n<!DOCTYPE html><html></html>", "web page", "download"},
      {zip + "archive/data.pkl", "PyTorch checkpoint", "torch.onnx.export"},
      {zip + "m/data.pkl m/constants.pkl", "TorchScript", "torch.onnx.export"},
      {zip + "m/data/weights m/archive_format", ".pt2", "torch.onnx.export"},
      {zip + "metadata.json model.weights.h5", "Keras", "model.export"},
      {zip + "notes.txt", "zip archive", "unpack"},
      {"\x80\x02\x8a\nl", "pickle", "torch.onnx.export"},
      {"\x89HDF\r\n\x1a\n", "HDF5", "model.export"},
      {"\x02\0\0\0\0\0\0\0{}"s, "safetensors", "export"},
      {"\x1c\0\0\0TFL3"s, "TFLite", "export"},
      {"\x14\0\0\0ORTM"s, "ORT format", ".onnx"},
      {"GGUF\x03", "GGUF", "export"},
      {"\x1f\x8b\x08", "gzip", "unpack"},
  };
  for (const auto& kind : kinds) {
    for (const char* name : {"model.onnx", "model.pb", "model.pbtxt", "model.bin", "model"}) {
      EXPECT_ERROR(runtime().load(folder.write(name, kind[0])), name, kind[1], kind[2]);
    }
  }
}

TEST_F(OnnxImporter, GivesTheMetadata) {
  const Model model = load("name: 'net' input {name: 'x'}",
                           "producer_name: 'maker' model_version: 3 domain: 'org' doc_string: 'd' "
                           "metadata_props {key: 'labels' value: 'cat,dog'}");
  const std::map<std::string, std::string> expected{
      {"labels", "cat,dog"},  {"onnx.producer_name", "maker"}, {"onnx.graph_name", "net"},
      {"onnx.domain", "org"}, {"onnx.doc_string", "d"},        {"onnx.model_version", "3"}};
  EXPECT_EQ(model.metadata(), expected);
}

TEST_F(OnnxImporter, RefusesEveryTruncation) {
  const std::string bytes =
      from_text<proto::ModelProto>(
          message("ir_version: 8 opset_import {version: 17} graph {", x_to_y, doubling_node,
                  "initializer {name: 'w' data_type: 1 raw_data: 'abcd'}}"))
          .SerializeAsString();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_ERROR(runtime().load(folder.write("cut.onnx", bytes.substr(0, size))), "cut.onnx");
  }
}

TEST_F(OnnxImporter, GivesEachNodeTheOpsetOfItsDomain) {
  const auto versioned = [&](const std::string& header, const LoadOptions& options = {}) {
    return load(from_text<proto::ModelProto>(message(
                    header, " graph {", x_to_y,
                    "node {op_type: 'Versioned' domain: 'ai.onnx' input: 'x' output: 'y'}}")),
                options);
  };
  EXPECT_EQ(y_of(versioned("opset_import {version: 10}")), 10);
  EXPECT_EQ(y_of(versioned("opset_import {domain: 'ai.onnx' version: 11}")), 11);
  EXPECT_EQ(
      y_of(versioned("opset_import {version: 27} opset_import {domain: 'ai.onnx.ml' version: 99}")),
      11);
  EXPECT_EQ(y_of(versioned("ir_version: 2")), 10);
  EXPECT_ERROR(versioned("ir_version: 8"), "Versioned", "no opset", "ai.onnx");
  EXPECT_ERROR(versioned("opset_import {version: 28}"), "opset 28",
               "--option allow_newer_opset=true");
  EXPECT_EQ(y_of(versioned("opset_import {version: 28}", {{"allow_newer_opset", "true"}})), 11);
  EXPECT_ERROR(load("node {op_type: 'Scaler' domain: 'ai.onnx.ml' output: 'y'}",
                    "opset_import {domain: 'ai.onnx.ml' version: 6}"),
               "opset 6 of ai.onnx.ml");
}

}  // namespace
}  // namespace opdock::test
