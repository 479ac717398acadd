// The values of attributes other than graphs.
#pragma once

#include <opdock/property.hpp>

#include "tensor_reader.hpp"

namespace opdock::onnx_import {

/// Integers become int64 and floats float64, at rank 0 or 1. A type becomes its element's code.
Property attribute_value(const proto::AttributeProto& attribute, TensorReader& tensors);

}  // namespace opdock::onnx_import
