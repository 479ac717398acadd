// Format detection for ONNX models.
#pragma once

#include <string>

namespace opdock::onnx_import {

/// How surely the file is an ONNX model, from 0 to 100.
int probe_model(const std::string& path);

}  // namespace opdock::onnx_import
