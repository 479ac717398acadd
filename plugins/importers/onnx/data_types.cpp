#include "data_types.hpp"

#include <array>

namespace opdock::onnx_import {
namespace {

struct ElementType {
  std::string_view name;
  DType dtype;
};

/// Indexed by code. The generated enum of an older ONNX lacks the later ones.
constexpr std::array<ElementType, 27> element_types{{
    {"UNDEFINED", DType::unknown},
    {"FLOAT", DType::float32},
    {"UINT8", DType::uint8},
    {"INT8", DType::int8},
    {"UINT16", DType::uint16},
    {"INT16", DType::int16},
    {"INT32", DType::int32},
    {"INT64", DType::int64},
    {"STRING", DType::string},
    {"BOOL", DType::boolean},
    {"FLOAT16", DType::float16},
    {"DOUBLE", DType::float64},
    {"UINT32", DType::uint32},
    {"UINT64", DType::uint64},
    {"COMPLEX64", DType::complex64},
    {"COMPLEX128", DType::complex128},
    {"BFLOAT16", DType::bfloat16},
    {"FLOAT8E4M3FN", DType::float8_e4m3fn},
    {"FLOAT8E4M3FNUZ", DType::float8_e4m3fnuz},
    {"FLOAT8E5M2", DType::float8_e5m2},
    {"FLOAT8E5M2FNUZ", DType::float8_e5m2fnuz},
    {"UINT4", DType::uint4},
    {"INT4", DType::int4},
    {"FLOAT4E2M1", DType::float4_e2m1},
    {"FLOAT8E8M0", DType::float8_e8m0},
    {"UINT2", DType::uint2},
    {"INT2", DType::int2},
}};

DType dtype_or_unknown(std::int64_t code) {
  return code >= 0 && code < std::ssize(element_types) ? element_types[code].dtype : DType::unknown;
}

Type tensor_type(const proto::TypeProto::Tensor& tensor) {
  Type type(dtype_or_unknown(tensor.elem_type()));
  type.ranked = tensor.has_shape();
  for (const proto::TensorShapeProto::Dimension& dim : tensor.shape().dim()) {
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    type.shape.push_back(fixed ? dim.dim_value() : unknown_dim);
  }
  return type;
}

Type container_type(DType container, const proto::TypeProto& item) {
  Type type(container, {unknown_dim});
  type.item_dtype = declared_type(item).dtype;
  return type;
}

}  // namespace

DType dtype_of_code(std::int64_t code) {
  const DType dtype = dtype_or_unknown(code);
  require(dtype != DType::unknown, ErrorCode::unsupported, code, " is not a known ONNX data type");
  return dtype;
}

DType dtype_of_name(std::string_view name) {
  for (const ElementType& type : element_types) {
    if (type.name == name && type.dtype != DType::unknown) {
      return type.dtype;
    }
  }
  fail(ErrorCode::unsupported, "'", name, "' is not a known ONNX data type");
}

std::int64_t element_code(const proto::TypeProto& type) {
  if (type.has_sequence_type()) {
    return element_code(type.sequence_type().elem_type());
  }
  if (type.has_optional_type()) {
    return element_code(type.optional_type().elem_type());
  }
  return type.tensor_type().elem_type();
}

Type declared_type(const proto::TypeProto& type) {
  if (type.has_sequence_type()) {
    return container_type(DType::sequence, type.sequence_type().elem_type());
  }
  if (type.has_optional_type()) {
    return container_type(DType::optional, type.optional_type().elem_type());
  }
  return tensor_type(type.tensor_type());
}

std::vector<std::string> dim_names(const proto::TypeProto& type) {
  std::vector<std::string> names;
  for (const proto::TensorShapeProto::Dimension& dim : type.tensor_type().shape().dim()) {
    names.push_back(dim.dim_param());
  }
  return names;
}

}  // namespace opdock::onnx_import
