// Every encoding of a tensor. Errors do not name the tensor: the caller knows what to call it.
#pragma once

#include <filesystem>
#include <opdock/graph.hpp>
#include <opdock/tensor.hpp>
#include <optional>

#include "external_data.hpp"
#include "model_file.hpp"

namespace opdock::onnx_import {

class TensorReader {
 public:
  /// For the tensors of a model.
  explicit TensorReader(const ModelFile& model) : model_(&model), external_(model.file().path()) {}
  /// For those of a file that was parsed whole.
  explicit TensorReader(const std::filesystem::path& file) : external_(file) {}

  Tensor copy(const proto::TensorProto& tensor);
  /// The dense form.
  Tensor copy(const proto::SparseTensorProto& sparse);
  /// Has the host read a large tensor that needs no decoding, so that it can release it once
  /// packed.
  Tensor map_or_copy(const proto::TensorProto& tensor, Graph graph);

  const ExternalData& external_data() const { return external_; }

 private:
  std::optional<StoredBytes> stored_bytes(const proto::TensorProto& tensor);

  const ModelFile* model_ = nullptr;
  ExternalData external_;
};

}  // namespace opdock::onnx_import
