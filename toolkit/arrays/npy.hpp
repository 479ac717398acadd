// NumPy's .npy format.
#pragma once

#include <opdock/tensor.hpp>
#include <string>
#include <string_view>

#include "zip/zip_module.hpp"

namespace opdock::toolkit {

Tensor decode_npy(const ByteSource& source, DType declared);

/// A tensor as a .npy file, in two parts so that its elements need no copy.
struct EncodedNpy {
  std::string header;
  Tensor storage;

  std::string_view elements() const { return {storage.data_as<char>(), storage.byte_size()}; }
};

EncodedNpy encode_npy(const Tensor& tensor);

}  // namespace opdock::toolkit
