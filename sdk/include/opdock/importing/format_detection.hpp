// Format detection by magic bytes, for the error about a file that an importer cannot parse: a
// PyTorch checkpoint, a TFLite model, an archive and so on.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <opdock/error.hpp>
#include <opdock/importing/failed_download.hpp>
#include <string>
#include <string_view>

namespace opdock::importing {

// What to do with a model in a format that opdock does not read.
inline constexpr std::string_view pytorch_advice =
    "load it in PyTorch and export it with `torch.onnx.export`";
inline constexpr std::string_view keras_advice =
    "load it in Keras and write a SavedModel with `model.export(FOLDER)`";
inline constexpr std::string_view reexport_advice =
    "export the model that it came from to ONNX or as a SavedModel";

namespace detail {

/// A file format, which has the magic bytes `mark` at `offset`.
struct FileSignature {
  std::string_view mark;
  std::string_view kind;
  std::string_view advice;
  std::size_t offset = 0;
};

inline std::string to_string(const FileSignature& signature) {
  return message("it is ", signature.kind, "; ", signature.advice);
}

/// An archive names its first entry at its start, and all of them at its end.
inline std::string describe_zip(std::string_view bytes) {
  constexpr std::array<FileSignature, 7> entries{{
      {"/archive_format", "a PyTorch exported program (.pt2, a zip archive)", pytorch_advice},
      {"serialized_exported_program", "a PyTorch exported program (.pt2, a zip archive)",
       pytorch_advice},
      {"/constants.pkl", "a PyTorch TorchScript file (a zip archive)", pytorch_advice},
      {"data.pkl", "a PyTorch checkpoint (a zip archive)", pytorch_advice},
      {"model.weights.", "a Keras model (.keras, a zip archive)", keras_advice},
      {"saved_model.pb", "a zip archive of a SavedModel", "unpack it"},
      {".npy", "a NumPy .npz archive", "give it as an input, after the model"},
  }};
  constexpr std::size_t searched = std::size_t{1} << 20U;
  const std::string_view start = bytes.substr(0, sniff_size);
  const std::string_view end = bytes.substr(bytes.size() - std::min(bytes.size(), searched));
  for (const FileSignature& entry : entries) {
    if (start.find(entry.mark) != std::string_view::npos ||
        end.find(entry.mark) != std::string_view::npos) {
      return to_string(entry);
    }
  }
  return "it is a zip archive, as PyTorch and Keras files are; unpack it, or export the model to "
         "ONNX";
}

}  // namespace detail

/// Given a whole file, says what it is and what to do: "it is a gzip archive; unpack it". Returns
/// an empty string if the format is not recognised.
inline std::string describe_other_format(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr std::array<detail::FileSignature, 14> marked{{
      {"\x89HDF", "a Keras model or its weights, in HDF5", keras_advice},
      {"TFL3", "a TensorFlow Lite (TFLite) model", reexport_advice, 4},
      {"ET12", "a PyTorch ExecuTorch program", reexport_advice, 4},
      {"ORTM", "in ONNX Runtime's own ORT format", "use the .onnx file that it came from", 4},
      {"GGUF", "a GGUF file", reexport_advice},
      {"\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph", reexport_advice, 4},
      {"\x93NUMPY", "a NumPy array", "give it as an input, after the model"},
      {"\x1f\x8b", "a gzip archive", "unpack it"},
      {"BZh", "a bzip2 archive", "unpack it"},
      {"\xfd\x37zXZ", "an xz archive", "unpack it"},
      {"\x28\xb5\x2f\xfd", "a Zstandard archive", "unpack it"},
      {"ustar", "a tar archive", "unpack it", 257},
      {"{\"", "JSON text, such as a config or a server's reply", "give the model's own file"},
      {"{\n", "JSON text, such as a config or a server's reply", "give the model's own file"},
  }};
  if (bytes.empty()) {
    return "the file is empty";
  }
  if (const std::string_view download = describe_failed_download(bytes); !download.empty()) {
    return message("it is ", download);
  }
  if (bytes.starts_with("PK\x03\x04")) {
    return detail::describe_zip(bytes);
  }
  for (const detail::FileSignature& signature : marked) {
    if (bytes.substr(std::min(signature.offset, bytes.size())).starts_with(signature.mark)) {
      return to_string(signature);
    }
  }
  if (bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) {
    return detail::to_string(
        {"", "a Python pickle, as older PyTorch checkpoints are", pytorch_advice});
  }
  if (bytes.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb")) {
    return "it is the index of a TensorFlow checkpoint; give the SavedModel's folder, or the .meta "
           "file beside it";
  }
  return {};
}

}  // namespace opdock::importing
