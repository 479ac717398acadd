// Format detection for ONNX models.
#pragma once

#include <opdock/importing/model_source.hpp>

namespace opdock::onnx_import {

/// How surely the file is an ONNX model, from 0 to 100.
int probe_model(const importing::ModelSource& source);

}  // namespace opdock::onnx_import
