// A safetensors file, as the weights of a model.
#include <array>
#include <opdock/weights.hpp>

#include "harness.hpp"

namespace opdock::fuzz {

void try_input(std::string_view bytes) {
  static const std::array models{plain_runtime().load(source_file("tests/cli/data/dense.onnx")),
                                 tuned_runtime().load(source_file("tests/cli/data/dense.onnx"))};
  // An input that starts with the header is given its size, so that its length can change.
  std::string contents(bytes);
  if (bytes.starts_with("{\"")) {
    const std::uint64_t size = bytes.rfind("}}") + 2;
    contents.insert(0, reinterpret_cast<const char*>(&size), sizeof(size));
  }
  const auto file = scratch().write("weights.safetensors", contents);
  succeeds([&] {
    for (const auto& [name, tensor] : read_weights(file)) {
      inspect_elements(tensor);
    }
    read_weights_metadata(file);
    for (const Model& model : models) {
      run_model(load_weights(model, file));
    }
  });
}

}  // namespace opdock::fuzz
