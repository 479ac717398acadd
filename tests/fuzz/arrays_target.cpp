// A .npy or .npz file, whose arrays are then given to a model.
#include <array>
#include <opdock/arrays.hpp>

#include "harness.hpp"

namespace opdock::fuzz {
namespace {

Tensors read_arrays(std::string_view bytes) {
  constexpr std::array declared_dtypes{DType::bfloat16, DType::int4, DType::uint2, DType::boolean};
  const DType declared = declared_dtypes.at(bytes.size() % declared_dtypes.size());
  if (bytes.starts_with("PK")) {
    return read_npz(scratch().write("arrays.npz", bytes),
                    [&](const std::string& /*key*/) { return declared; });
  }
  return {{"x", read_npy(scratch().write("array.npy", bytes), declared)}};
}

}  // namespace

void try_input(std::string_view bytes) {
  static const std::array models{plain_runtime().load(source_file("tests/cli/data/any.onnx")),
                                 tuned_runtime().load(source_file("tests/cli/data/any.onnx"))};
  Tensors arrays;
  // The runtime's limits hold while it builds a model.
  succeeds([&] { plain_runtime().build([&](Graph /*graph*/) { arrays = read_arrays(bytes); }); });
  for (const auto& entry : arrays) {
    inspect_elements(entry.second);
    succeeds([&] { write_npy("/dev/null", entry.second); });
    for (const Model& model : models) {
      const TensorInfo& input = model.inputs().front();
      succeeds(
          [&] { run_model(model, {{input.name, convert_input(entry.second, DType::float32)}}); });
    }
  }
}

}  // namespace opdock::fuzz
