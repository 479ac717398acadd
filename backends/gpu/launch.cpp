#include "launch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <opdock/shapes/sizes.hpp>

namespace opdock::gpu {
namespace {

/// What any kernel may call.
constexpr std::string_view common_functions = R"(
FUNCTION float larger(float x, float y) { return x > y || isnan(x) ? x : y; }
FUNCTION float smaller(float x, float y) { return x < y || isnan(x) ? x : y; }
FUNCTION float logistic(float x) {
  const float decay = exp(-fabs(x));
  return (x < 0.0f ? decay : 1.0f) / (1.0f + decay);
}
FUNCTION float gelu(float x) { return x * 0.5f * erfc(x * -0.70710678f); }
FUNCTION float gelu_tanh(float x) {
  return x * logistic(1.59576912f * (x + 0.044715f * x * x * x));
}
enum { fold_sum, fold_product, fold_largest, fold_smallest };
FUNCTION float folded(int fold, float x, float y) {
  if (fold == fold_sum) return x + y;
  if (fold == fold_product) return x * y;
  return fold == fold_largest ? larger(x, y) : smaller(x, y);
}
FUNCTION void fold_atomically(int fold, GLOBAL float* total, float x) {
  GLOBAL int* bits = (GLOBAL int*)total;
  int seen = *bits;
  int expected;
  do {
    expected = seen;
    const float next = folded(fold, FLOAT_OF_BITS(expected), x);
    seen = COMPARE_EXCHANGE(bits, expected, BITS_OF_FLOAT(next));
  } while (seen != expected);
}
)";

}  // namespace

bool is_computable(DType dtype) {
  return is_convertible(dtype) && (dtype == DType::float32 || !is_float(dtype));
}

std::string type_name(DType dtype) {
  if (dtype == DType::float32) {
    return "float";
  }
  return message(is_signed_integer(dtype) ? "i" : "u", bit_width(dtype));
}

DType bits_of(DType dtype) {
  return static_cast<DType>(OPDOCK_DTYPE(1U, static_cast<unsigned>(8 * size_of(dtype))));
}

std::int32_t checked_size(std::int64_t size) {
  // A little less than 2^31, so that the last group of a launch cannot overflow.
  constexpr std::int64_t largest = 0x7FFF0000;
  require(size >= -largest && size <= largest, ErrorCode::limit, "a size of ", size,
          " is too large for a GPU backend, whose limit is ", largest,
          "; use smaller inputs or the cpu backend");
  return static_cast<std::int32_t>(size);
}

IndexMap::IndexMap(Dims sizes, std::vector<Operand> given)
    : dims(sizes), operands(std::move(given)) {
  const auto drop = [&](std::size_t axis) {
    dims.erase(axis);
    for (Operand& operand : operands) {
      operand.strides.erase(axis);
    }
  };
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    const auto continues = [&](const Operand& operand) {
      return operand.strides[axis] == operand.strides[axis + 1] * dims[axis + 1];
    };
    if (dims[axis] == 1) {
      drop(axis);
    } else if (axis + 1 < dims.size() && std::ranges::all_of(operands, continues)) {
      dims[axis + 1] *= dims[axis];
      drop(axis);
    }
  }
  if (dims.empty()) {
    dims.push_back(1);
    for (Operand& operand : operands) {
      operand.strides.push_back(0);
    }
  }
}

Launch& Launch::buffer(const std::string& name, const std::string& type, Place place) {
  require(buffers_.size() < max_buffers, ErrorCode::limit, "a kernel can take at most ",
          max_buffers, " buffers");
  const std::string pointer = "GLOBAL " + type + "*";
  parameters_ += "BUFFER(" + name + "_buffer), ";
  variables_ +=
      message("  ", pointer, " ", name, " = (", pointer, ")ADDRESS(", name, "_buffer);\n");
  buffers_.push_back(place);
  return *this;
}

Launch& Launch::reads(const std::string& name, DType dtype, Place place) {
  return buffer(name, "const " + type_name(dtype), place);
}

Launch& Launch::writes(const std::string& name, DType dtype, Place place) {
  return buffer(name, type_name(dtype), place);
}

Launch& Launch::number(const std::string& name, std::int64_t value) {
  fields_ += "  int " + name + ";\n";
  words_.push_back(checked_size(value));
  return *this;
}

Launch& Launch::numbers(const std::string& name, Dims values) {
  // Rounded up, so that one kernel serves every ordinary rank.
  constexpr std::int64_t unit = 8;
  const std::int64_t room = std::max(divide_rounding_up(std::ssize(values), unit) * unit, unit);
  fields_ += message("  int ", name, "[", room, "];\n");
  for (std::int64_t entry = 0; entry < room; ++entry) {
    words_.push_back(entry < std::ssize(values) ? checked_size(values[entry]) : 0);
  }
  return *this;
}

Launch& Launch::real(const std::string& name, float value) {
  fields_ += "  float " + name + ";\n";
  words_.push_back(std::bit_cast<std::int32_t>(value));
  return *this;
}

Launch& Launch::scalar(const std::string& name, TensorView value) {
  const std::string type = type_name(value.dtype());
  variables_ += message("  const ", type, " ", name, " = ");
  if (value.dtype() == DType::float32) {
    variables_ += "s." + name + ";\n";
    return real(name, value.scalar<float>());
  }
  std::array<std::int32_t, 2> halves{};
  std::memcpy(halves.data(), value.bytes(), value.byte_size());
  fields_ += "  u32 " + name + "[2];\n";
  words_.insert(words_.end(), halves.begin(), halves.end());
  variables_ += message("(", type, ")(s.", name, "[0] | (u64)s.", name, "[1] << 32);\n");
  return *this;
}

Launch& Launch::uses(std::string_view functions) {
  functions_ += functions;
  return *this;
}

std::string Launch::offsets(const IndexMap& index_map, const std::string& position) {
  const std::string rank = position + "_rank";
  const std::string sizes = position + "_sizes";
  number(rank, std::ssize(index_map.dims)).numbers(sizes, index_map.dims);
  std::string declarations;
  std::string inner_axes;
  std::string first_axis;
  for (const auto& [offset, strides] : index_map.operands) {
    numbers(offset + "_strides", strides);
    declarations += message("  int ", offset, " = 0;\n");
    inner_axes += message("      ", offset, " += along * s.", offset, "_strides[axis];\n");
    first_axis += message("    ", offset, " += rest * s.", offset, "_strides[0];\n");
  }
  return declarations + "  {\n    int rest = " + position + ";\n    for (int axis = s." + rank +
         " - 1; axis > 0; --axis) {\n      const int along = rest % s." + sizes +
         "[axis];\n      rest /= s." + sizes + "[axis];\n" + inner_axes + "    }\n" + first_axis +
         "  }\n";
}

std::string Launch::text(std::string_view body) const {
  return message(common_functions, functions_, "typedef struct {\n", fields_,
                 "} Arguments;\nKERNEL void run(", parameters_, "const Arguments s) {\n",
                 variables_, body, "\n}\n");
}

}  // namespace opdock::gpu
