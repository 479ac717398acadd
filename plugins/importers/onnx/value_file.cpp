#include "value_file.hpp"

#include <opdock/importing/format_detection.hpp>
#include <opdock/importing/model_source.hpp>
#include <vector>

#include "messages.hpp"
#include "tensor_reader.hpp"

namespace opdock::onnx_import {
namespace {

Tensor read_value(TensorReader& reader, const proto::OptionalProto& optional);

Tensor read_value(TensorReader& reader, const proto::TensorProto& tensor) {
  return reader.copy(tensor);
}

Tensor read_value(TensorReader& reader, const proto::SequenceProto& sequence) {
  require(sequence.map_values().empty(), ErrorCode::unsupported,
          "it holds maps, which are not supported");
  std::vector<Tensor> items;
  for (const proto::TensorProto& item : sequence.tensor_values()) {
    items.push_back(reader.copy(item));
  }
  for (const proto::SparseTensorProto& item : sequence.sparse_tensor_values()) {
    items.push_back(reader.copy(item));
  }
  for (const proto::SequenceProto& item : sequence.sequence_values()) {
    items.push_back(read_value(reader, item));
  }
  for (const proto::OptionalProto& item : sequence.optional_values()) {
    items.push_back(read_value(reader, item));
  }
  return Tensor::container(DType::sequence, items);
}

Tensor read_value(TensorReader& reader, const proto::OptionalProto& optional) {
  require(!optional.has_map_value(), ErrorCode::unsupported,
          "it holds a map, which is not supported");
  std::vector<Tensor> items;
  if (optional.has_tensor_value()) {
    items.push_back(reader.copy(optional.tensor_value()));
  } else if (optional.has_sparse_tensor_value()) {
    items.push_back(reader.copy(optional.sparse_tensor_value()));
  } else if (optional.has_sequence_value()) {
    items.push_back(read_value(reader, optional.sequence_value()));
  } else if (optional.has_optional_value()) {
    items.push_back(read_value(reader, optional.optional_value()));
  }
  return Tensor::container(DType::optional, items);
}

template <class Message>
Tensor read_file_as(const importing::ModelSource& source, std::string_view kind) {
  const importing::SourceFile& file = source.file();
  try {
    const importing::ArenaMessage<Message> parsed;
    importing::merge_message(*parsed, file.bytes());
    TensorReader reader(source);
    return read_value(reader, *parsed);
  } catch (const Error& error) {
    const std::string other_format = importing::describe_other_format(file.bytes());
    fail(error.code_or(ErrorCode::unspecified), "not a valid ONNX ", kind, ": ",
         other_format.empty() ? error.what() : other_format.c_str());
  }
}

}  // namespace

Tensor read_value_file(const std::string& path, DType expected) {
  const importing::ModelSource source(path);
  switch (expected) {
    case DType::sequence:
      return read_file_as<proto::SequenceProto>(source, "sequence");
    case DType::optional:
      return read_file_as<proto::OptionalProto>(source, "optional");
    default:
      return read_file_as<proto::TensorProto>(source, "tensor");
  }
}

}  // namespace opdock::onnx_import
