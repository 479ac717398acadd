#include "attributes.hpp"

#include <cstdint>
#include <utility>
#include <vector>

#include "data_types.hpp"

namespace opdock::onnx_import {
namespace {

using Attribute = proto::AttributeProto;

/// The oldest files give no type, only a value.
Attribute::AttributeType type_of(const Attribute& attribute) {
  for (const auto& [holds, type] : {
           std::pair{attribute.type() != Attribute::UNDEFINED, attribute.type()},
           std::pair{attribute.has_f(), Attribute::FLOAT},
           std::pair{attribute.has_i(), Attribute::INT},
           std::pair{attribute.has_s(), Attribute::STRING},
           std::pair{attribute.has_t(), Attribute::TENSOR},
           std::pair{attribute.floats_size() > 0, Attribute::FLOATS},
           std::pair{attribute.ints_size() > 0, Attribute::INTS},
           std::pair{attribute.strings_size() > 0, Attribute::STRINGS},
       }) {
    if (holds) {
      return type;
    }
  }
  fail("it has no type and no value");
}

template <class Element, class List>
Tensor list_tensor(const List& list) {
  return Tensor::of(std::vector<Element>(list.begin(), list.end()));
}

template <class Message>
Tensor tensor_sequence(const Repeated<Message>& list, TensorReader& tensors) {
  std::vector<Tensor> items;
  for (const Message& item : list) {
    items.push_back(tensors.copy(item));
  }
  return Tensor::container(DType::sequence, items);
}

}  // namespace

Property attribute_value(const Attribute& attribute, TensorReader& tensors) {
  switch (const Attribute::AttributeType type = type_of(attribute)) {
    case Attribute::FLOAT:
      return static_cast<double>(attribute.f());
    case Attribute::INT:
      return attribute.i();
    case Attribute::STRING:
      return attribute.s();
    case Attribute::TENSOR:
      return tensors.copy(attribute.t());
    case Attribute::SPARSE_TENSOR:
      return tensors.copy(attribute.sparse_tensor());
    case Attribute::TYPE_PROTO:
      return element_code(attribute.tp());
    case Attribute::FLOATS:
      return list_tensor<double>(attribute.floats());
    case Attribute::INTS:
      return list_tensor<std::int64_t>(attribute.ints());
    case Attribute::STRINGS:
      return list_tensor<std::string_view>(attribute.strings());
    case Attribute::TENSORS:
      return tensor_sequence(attribute.tensors(), tensors);
    case Attribute::SPARSE_TENSORS:
      return tensor_sequence(attribute.sparse_tensors(), tensors);
    case Attribute::GRAPH:
      fail("it holds no graph");
    default:
      fail(ErrorCode::unsupported, "its type ", Attribute::AttributeType_Name(type),
           " is not supported");
  }
}

}  // namespace opdock::onnx_import
