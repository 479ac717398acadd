// A GraphDef or a SavedModel's graph, binary or text, with one case's checkpoint beside it.
#include "harness.hpp"
#include "model_format.hpp"

namespace opdock::fuzz {

const ModelFormat& model_format() {
  static const ModelFormat format{
      "tensorflow",
      {"opdock.tensorflow_import.proto.GraphDef", "opdock.tensorflow_import.proto.SavedModel"},
      {1, 4, 8, 4, 1, 2, 1, 1, 8, 8, 1, 1, 1, 4, 2, 2, 2, 2, 16, 2, 1, 1, 4, 8}};
  return format;
}

void try_input(std::string_view bytes) {
  if (!exists(scratch().path() / "variables")) {
    copy(source_file("tests/plugins/importers/tensorflow/cases/saved_session/model/variables"),
         scratch().path() / "variables");
  }
  const auto file = scratch().write("saved_model.pb", bytes);
  run_file(file, bytes);
}

}  // namespace opdock::fuzz
