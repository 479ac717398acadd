// The files beside a model that hold its tensors.
#pragma once

#include <cstdint>
#include <opdock/importing/model_source.hpp>
#include <string_view>

#include "messages.hpp"

namespace opdock::onnx_import {

/// A tensor's bytes. `file` is null if they are in a parsed message and not in a file.
struct StoredBytes {
  std::string_view bytes;
  const importing::SourceFile* file = nullptr;
};

/// The `size` bytes of an external tensor, valid as long as `source`.
StoredBytes find_external_data(const importing::ModelSource& source,
                               const proto::TensorProto& tensor, std::uint64_t size);

}  // namespace opdock::onnx_import
