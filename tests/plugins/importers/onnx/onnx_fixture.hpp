// Loads ONNX models written in protobuf's text format. Their ops map to the mock ones, so these
// tests depend on the importer alone.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <onnx/onnx-data_pb.h>

#include <string>

#include "mock_plugins/mocks.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {

namespace proto = ::ONNX_NAMESPACE;

template <class Message>
Message from_text(const std::string& text) {
  Message parsed;
  require(google::protobuf::TextFormat::ParseFromString(text, &parsed), "cannot parse: ", text);
  return parsed;
}

/// Adds a length-delimited field by number, since the generated class may not know it.
inline void add_field(google::protobuf::MessageLite& target, int number,
                      const std::string& payload) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream output(&bytes);
    google::protobuf::io::CodedOutputStream stream(&output);
    stream.WriteTag((number << 3) | 2);
    stream.WriteVarint64(payload.size());
    stream.WriteString(payload);
  }
  require(target.MergeFromString(bytes), "cannot add field ", number);
}

inline std::string bytes_of(TensorView tensor) {
  return {tensor.data_as<char>(), tensor.byte_size()};
}

class OnnxImporter : public testing::Test {
 protected:
  static constexpr const char* x_to_y =
      " input {name: 'x' type {tensor_type {elem_type: 1}}} output {name: 'y'} ";

  static const Runtime& runtime() {
    static const TemporaryFolder mappings;
    static const Runtime shared = [] {
      mappings.write("onnx/mock.yaml", R"(
- {op: Plus, to: mock.add}
- {op: Times, to: mock.scale, attributes: [factor]}
- {op: Signs, to: mock.signs}
- {op: Echo, to: mock.echo, attributes: [count], properties: {type: {attribute: to, adapter: onnx_dtype}}}
- {op: Choose, to: mock.if, attributes: [then_branch, else_branch, captures]}
- {op: Repeat, to: mock.repeat, attributes: [body, times, captures]}
- {op: Versioned, until: 10, to: mock.scale, properties: {factor: 10}}
- {op: Versioned, since: 11, to: mock.scale, properties: {factor: 11}}
)");
      Config config = mock_config({"ops"});
      config.builtins = true;
      config.mapping_dirs = {mappings.path()};
      return Runtime(config);
    }();
    return shared;
  }

  /// `rest` is the text of the model's other fields.
  static proto::ModelProto model_of(const std::string& graph, const std::string& rest = "") {
    return from_text<proto::ModelProto>(
        "ir_version: 8 opset_import {version: 17} opset_import {domain: 'local' version: 1} " +
        rest + " graph {" + graph + "}");
  }
  /// A model whose output is its one initializer, w.
  static proto::ModelProto weight_model(const std::string& fields) {
    return model_of("initializer {name: 'w' " + fields + "} output {name: 'w'}");
  }

  Model load(const proto::ModelProto& model, const LoadOptions& options = {}) const {
    return runtime().load(folder.write("model.onnx", model.SerializeAsString()), options);
  }
  Model load(const std::string& graph, const std::string& rest = "") const {
    return load(model_of(graph, rest));
  }
  Tensor weight(const std::string& fields) const {
    return load(weight_model(fields)).run({}).at("w");
  }

  /// The output y for x = 1.
  static float y_of(const Model& model) {
    return model.run({{"x", floats({1}, {1})}}).at("y").scalar<float>();
  }

  TemporaryFolder folder;
};

}  // namespace opdock::test
