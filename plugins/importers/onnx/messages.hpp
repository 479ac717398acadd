// The classes of ONNX's schema, which are generated in the namespace `proto`.
#pragma once

#include "onnx_values.pb.h"

namespace opdock::onnx_import {

template <class Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

}  // namespace opdock::onnx_import
