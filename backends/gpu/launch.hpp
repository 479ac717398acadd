// Builds a generated kernel's parameter list and its arguments together, so that the two agree.
// Sizes and a model's numbers are always arguments: the source depends only on ops and dtypes.
#pragma once

#include <cstdint>
#include <opdock/dtype.hpp>
#include <opdock/shape.hpp>
#include <opdock/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::gpu {

/// A reference to a buffer, which is resolved to an address when its node runs. It may be empty.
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
/// The unsigned integer dtype of the same width, for kernels that only copy elements.
DType bits_of(DType dtype);
/// Fails unless kernels, which count in 32 bits, can hold this size.
std::int32_t checked_size(std::int64_t size);

/// Maps a row-major position to an offset in each of several strided tensors.
struct IndexMap {
  struct Operand {
    std::string offset;  ///< the variable that a kernel finds it in
    Shape strides;
  };

  /// Drops axes of size 1 and merges those that every operand allows. One axis always remains.
  IndexMap(Dims sizes, std::vector<Operand> given);

  Shape dims;
  std::vector<Operand> operands;
};

class Launch {
 public:
  static constexpr std::size_t max_buffers = 16;

  /// Adds a pointer of this name. The kernel must not follow one whose place is empty.
  Launch& reads(const std::string& name, DType dtype, Place place);
  Launch& writes(const std::string& name, DType dtype, Place place);
  /// These add fields to the kernel's struct of arguments, `s`.
  Launch& number(const std::string& name, std::int64_t value);
  Launch& numbers(const std::string& name, Dims values);
  Launch& real(const std::string& name, float value);
  /// A variable of this name that holds the one element of `value`.
  Launch& scalar(const std::string& name, TensorView value);
  /// Functions that the body calls.
  Launch& uses(std::string_view functions);
  /// The statements that declare the offsets for the position in the variable `position`.
  std::string offsets(const IndexMap& index_map, const std::string& position);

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
