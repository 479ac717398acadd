// The opset versions that a model or a function imports.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "messages.hpp"

namespace opdock::onnx_import {

/// The standard domain has two spellings; this gives "" for both.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view("") : domain;
}

class Opsets {
 public:
  Opsets(const proto::ModelProto& model, bool allow_newer);

  /// These, with a function's own imports in place of the model's. It refers to these.
  Opsets within(const proto::FunctionProto& function) const { return {*this, function}; }
  /// Fails if the domain is not imported, or its version is newer than is known and allowed.
  std::int64_t version_of(std::string_view domain) const;

 private:
  Opsets(const Opsets& outer, const proto::FunctionProto& function);

  const Opsets* outer_ = nullptr;
  std::map<std::string_view, std::int64_t> versions_;
  bool allow_newer_;
};

}  // namespace opdock::onnx_import
