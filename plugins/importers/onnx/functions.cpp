#include "functions.hpp"

#include <opdock/error.hpp>
#include <opdock/importing/protobuf_wire_format.hpp>

namespace opdock::onnx_import {
namespace {

// Fields that the classes of ONNX 1.12 lack.
constexpr int node_overload_field = 8;
constexpr int function_attribute_proto_field = 11;
constexpr int function_overload_field = 13;

std::string string_field(const google::protobuf::MessageLite& source, int number) {
  const std::vector<std::string> payloads = importing::field_payloads(source, number);
  return payloads.empty() ? std::string() : payloads.back();
}

}  // namespace

Functions::Functions(const proto::ModelProto& model, const Opsets& opsets) {
  for (const proto::FunctionProto& definition : model.functions()) {
    Overloads& overloads = functions_[{canonical_domain(definition.domain()), definition.name()}];
    Function function{&definition, {}, opsets.within(definition)};
    read_defaults(function);
    const std::string overload = string_field(definition, function_overload_field);
    const bool is_new = overloads.emplace(overload, std::move(function)).second;
    require(is_new, "function '", definition.name(), "' is defined twice");
  }
}

void Functions::read_defaults(Function& function) {
  for (const std::string& payload :
       importing::field_payloads(*function.definition, function_attribute_proto_field)) {
    proto::AttributeProto* attribute = defaults_->add_attribute();
    importing::merge_message(*attribute, payload);
    function.default_attributes.emplace(attribute->name(), attribute);
  }
}

const Function* Functions::called_by(const proto::NodeProto& node) const {
  if (const auto known = callees_.find(&node); known != callees_.end()) {
    return known->second;
  }
  const auto overloads = functions_.find({canonical_domain(node.domain()), node.op_type()});
  if (overloads == functions_.end()) {
    return nullptr;
  }
  const std::string overload = string_field(node, node_overload_field);
  const auto found = overloads->second.find(overload);
  require(found != overloads->second.end(), "function '", node.op_type(), "' has no overload '",
          overload, "'");
  return callees_[&node] = &found->second;
}

}  // namespace opdock::onnx_import
