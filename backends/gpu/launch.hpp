// Writes a kernel's parameters and collects its arguments at once, so that the two agree. Sizes and
// a model's numbers are only ever arguments: the text depends on nothing but ops and dtypes.
#pragma once

#include <cstdint>
#include <opdock/dtype.hpp>
#include <opdock/shape.hpp>
#include <opdock/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::gpu {

/// Where a buffer will be when its node runs, or nowhere.
struct Place {
  enum class Kind : std::uint8_t { none, input, output, scratch, table, fault };

  Kind kind = Kind::none;
  std::size_t index = 0;
  std::size_t offset = 0;  ///< in bytes

  explicit operator bool() const { return kind != Kind::none; }
  Place advanced(std::int64_t elements, DType dtype = DType::float32) const {
    return {kind, index, offset + (static_cast<std::size_t>(elements) * size_of(dtype))};
  }
};

/// Whether kernels can compute with this dtype: float32, bool and the integers.
bool is_computable(DType dtype);
/// Its name in a kernel.
std::string type_name(DType dtype);
/// The unsigned integer as which a dtype is moved.
DType bits_of(DType dtype);
/// Fails unless kernels, which count in 32 bits, can hold this size.
std::int32_t checked_size(std::int64_t size);

/// Row-major positions, and for each of several tensors the strides that give their offsets.
struct Walk {
  struct Operand {
    std::string offset;  ///< the variable that a kernel finds it in
    Shape strides;
  };

  /// Drops axes of size 1 and merges those that every operand allows. One axis always remains.
  Walk(Dims sizes, std::vector<Operand> given);

  Shape dims;
  std::vector<Operand> operands;
};

class Launch {
 public:
  static constexpr std::size_t most_buffers = 16;

  /// A pointer of this name. One to nowhere must not be followed.
  Launch& reads(const std::string& name, DType dtype, Place place);
  Launch& writes(const std::string& name, DType dtype, Place place);
  /// These are fields of `s`.
  Launch& number(const std::string& name, std::int64_t value);
  Launch& numbers(const std::string& name, Dims values);
  Launch& real(const std::string& name, float value);
  /// A variable of this name that holds the one element of `value`.
  Launch& scalar(const std::string& name, TensorView value);
  /// Functions that the body calls.
  Launch& uses(std::string_view functions);
  /// The statements that declare a walk's offsets for the position in variable `position`.
  std::string offsets(const Walk& walk, const std::string& position);

  std::string text(std::string_view body) const;
  const std::vector<Place>& buffers() const { return buffers_; }
  const std::vector<std::int32_t>& words() const { return words_; }

 private:
  Launch& buffer(const std::string& name, const std::string& type, Place place);

  std::string functions_;
  std::string parameters_;
  std::string fields_;
  std::string variables_;
  std::vector<Place> buffers_;
  std::vector<std::int32_t> words_;
};

}  // namespace opdock::gpu
