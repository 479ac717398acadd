// An ONNX model. An input that starts with '#' is protobuf's text, so that findings can be read.
#include <onnx/onnx_pb.h>

#include "harness.hpp"
#include "model_format.hpp"

namespace opdock::fuzz {

const ModelFormat& model_format() {
  static const ModelFormat format{"onnx",
                                  {onnx::ModelProto::descriptor()->full_name()},
                                  {1, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8, 8, 16, 2}};
  return format;
}

void try_input(std::string_view bytes) {
  [[maybe_unused]] static const bool has_external_data =
      copy_file(source_file("tests/plugins/importers/onnx/exports/dynamo/model.onnx.data"),
                scratch().path() / "model.onnx.data");
  const auto text = bytes.starts_with('#') ? parse_model(bytes) : nullptr;
  const auto file =
      scratch().write("model.onnx", text ? text->SerializeAsString() : std::string(bytes));
  run_file(file, bytes);
}

}  // namespace opdock::fuzz
