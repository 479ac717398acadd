// A model's own functions, by the nodes that call them.
#pragma once

#include <map>
#include <opdock/importing/protobuf_parsing.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "opsets.hpp"

namespace opdock::onnx_import {

struct Function {
  const proto::FunctionProto* definition;
  std::map<std::string_view, const proto::AttributeProto*> default_attributes;
  Opsets opsets;
};

class Functions {
 public:
  Functions(const proto::ModelProto& model, const Opsets& opsets);

  /// Null if the node is an op.
  const Function* called_by(const proto::NodeProto& node) const;

 private:
  using DomainAndName = std::pair<std::string_view, std::string_view>;
  using Overloads = std::map<std::string, Function>;

  void read_defaults(Function& function);

  std::map<DomainAndName, Overloads> functions_;
  /// Its attributes are the defaults of all functions.
  importing::ArenaMessage<proto::NodeProto> defaults_;
  /// Finding a call's overload reads the whole node, and every call of its function repeats it.
  mutable std::unordered_map<const proto::NodeProto*, const Function*> callees_;
};

}  // namespace opdock::onnx_import
