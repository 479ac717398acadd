// Shapes, whose dimensions are sizes, symbols or unknown.
#pragma once

#include <opdock/abi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <opdock/error.hpp>
#include <span>
#include <string>
#include <vector>

namespace opdock {

/// A borrowed list of dimensions or other integers.
using Dims = std::span<const std::int64_t>;

inline constexpr std::int64_t unknown_dim = OPDOCK_DIM_UNKNOWN;

/// Whether a dimension is a size. Never do arithmetic on one that is not: see add_dims.
constexpr bool is_known(std::int64_t dim) { return dim >= 0; }

/// A list of dimensions that allocates nothing up to rank 8. An axis that it lacks is an error.
class Shape {
 public:
  using value_type = std::int64_t;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> dims) : Shape(Dims(dims.begin(), dims.size())) {}
  Shape(const std::vector<std::int64_t>& dims) : Shape(Dims(dims)) {}
  Shape(Dims dims) {
    resize(dims.size());
    std::copy(dims.begin(), dims.end(), begin());
  }

  static Shape filled(std::size_t rank, std::int64_t dim) {
    Shape shape;
    shape.resize(rank, dim);
    return shape;
  }

  std::size_t size() const { return spilled_.empty() ? local_size_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t* data() { return spilled_.empty() ? local_.data() : spilled_.data(); }
  const std::int64_t* data() const { return spilled_.empty() ? local_.data() : spilled_.data(); }
  std::int64_t* begin() { return data(); }
  std::int64_t* end() { return data() + size(); }
  const std::int64_t* begin() const { return data(); }
  const std::int64_t* end() const { return data() + size(); }
  std::int64_t& operator[](std::size_t axis) { return data()[checked(axis, size())]; }
  std::int64_t operator[](std::size_t axis) const { return data()[checked(axis, size())]; }
  std::int64_t& back() { return (*this)[size() - 1]; }
  std::int64_t back() const { return (*this)[size() - 1]; }

  /// The dimensions from `first` up to, but without, `last`.
  Shape slice(std::size_t first, std::size_t last) const {
    checked(last, size() + 1);
    return Dims(begin() + checked(first, last + 1), begin() + last);
  }

  void resize(std::size_t rank, std::int64_t dim = 0) {
    if (spilled_.empty() && rank <= local_.size()) {
      for (; local_size_ < rank; ++local_size_) {
        local_[local_size_] = dim;
      }
      local_size_ = rank;
      return;
    }
    if (spilled_.empty()) {
      spilled_.assign(local_.data(), local_.data() + local_size_);
      local_size_ = 0;
    }
    spilled_.resize(rank, dim);
  }
  void push_back(std::int64_t dim) { resize(size() + 1, dim); }
  void append(Dims dims) {
    for (const std::int64_t dim : dims) {
      push_back(dim);
    }
  }
  void insert(std::size_t axis, std::int64_t dim) {
    checked(axis, size() + 1);
    push_back(dim);
    std::rotate(begin() + axis, end() - 1, end());
  }
  void erase(std::size_t axis) {
    checked(axis, size());
    std::copy(begin() + axis + 1, end(), begin() + axis);
    resize(size() - 1);
  }

  friend bool operator==(const Shape& left, const Shape& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_axis(std::size_t axis) const {
    fail("axis ", static_cast<std::int64_t>(axis), " is out of range for rank ", size());
  }
  std::size_t checked(std::size_t axis, std::size_t bound) const {
    if (axis >= bound) [[unlikely]] {
      refuse_axis(axis);
    }
    return axis;
  }

  std::array<std::int64_t, 8> local_{};
  std::size_t local_size_ = 0;
  std::vector<std::int64_t> spilled_;
};

/// "[2, ?, 3]".
inline std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t dim : shape) {
    text += text.size() > 1 ? ", " : "";
    text += is_known(dim) ? std::to_string(dim) : "?";
  }
  return text + "]";
}

/// "[2, -1, 3]": for axes and other integers that may be negative.
inline std::string list_text(Dims values) {
  std::string text = "[";
  for (const std::int64_t value : values) {
    text += text.size() > 1 ? ", " : "";
    text += std::to_string(value);
  }
  return text + "]";
}

inline bool is_known(Dims dims) {
  return std::all_of(dims.begin(), dims.end(), [](std::int64_t dim) { return dim >= 0; });
}

/// The sum, unknown if either is; an overflow fails.
inline std::int64_t add_dims(std::int64_t left, std::int64_t right) {
  std::int64_t sum = unknown_dim;
  if (is_known(left) && is_known(right)) {
    require(!__builtin_add_overflow(left, right, &sum), ErrorCode::limit,
            "a size is too large: it overflows");
  }
  return sum;
}

/// The product, unknown if it depends on an unknown; an overflow fails.
inline std::int64_t multiply_dims(std::int64_t left, std::int64_t right) {
  if (left == 1 || right == 0) {
    return right;
  }
  if (right == 1 || left == 0) {
    return left;
  }
  std::int64_t product = unknown_dim;
  if (is_known(left) && is_known(right)) {
    require(!__builtin_mul_overflow(left, right, &product), ErrorCode::limit,
            "a size is too large: it overflows");
  }
  return product;
}

/// The product of the dimensions, negative if it is not known.
inline std::int64_t element_count(Dims dims) {
  std::int64_t count = 1;
  for (const std::int64_t dim : dims) {
    count = multiply_dims(count, dim);
  }
  return count;
}

/// Row-major strides, in elements.
inline Shape strides_of(Dims dims) {
  Shape strides = Shape::filled(dims.size(), 1);
  for (std::size_t axis = dims.size(); axis > 1; --axis) {
    strides[axis - 2] = multiply_dims(strides[axis - 1], dims[axis - 1]);
  }
  return strides;
}

/// An axis counted from the front; a negative one counts from the end. Fails if out of range.
inline std::size_t normalize_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count, "axis ", axis, " is out of range for rank ", rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

/// False only if the two are known to differ.
constexpr bool may_equal(std::int64_t left, std::int64_t right) {
  return left == right || !is_known(left) || !is_known(right);
}

/// True only if the two are known to be equal, as sizes or as symbols.
inline bool same_dims(Dims left, Dims right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](std::int64_t a, std::int64_t b) { return a == b && a != unknown_dim; });
}

/// The shape of both after NumPy's broadcasting. Fails if they cannot broadcast.
inline Shape broadcast_shapes(const Shape& left, const Shape& right) {
  Shape result = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  const std::size_t offset = result.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& dim = result[offset + axis];
    const std::int64_t other = shorter[axis];
    if (other == 1 || other == dim) {
      continue;
    }
    require(dim == 1 || may_equal(dim, other), "shapes ", left, " and ", right,
            " do not broadcast");
    if (dim == 1 || is_known(other)) {
      dim = other;
    } else if (!is_known(dim)) {
      dim = unknown_dim;
    }
  }
  return result;
}

/// Strides that read a tensor of shape `from` as if it were broadcast to rank `rank`.
inline Shape broadcast_strides(Dims from, std::size_t rank) {
  const Shape own = strides_of(from);
  Shape strides = Shape::filled(rank, 0);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    strides[rank - from.size() + axis] = from[axis] == 1 ? 0 : own[axis];
  }
  return strides;
}

/// Steps `index` to the next row-major position within `dims`. False after the last one.
inline bool next_index(Shape& index, Dims dims) {
  require(index.size() >= dims.size(), "an index has fewer axes than its tensor");
  std::int64_t* position = index.data();
  for (std::size_t axis = dims.size(); axis-- > 0;) {
    if (++position[axis] < dims[axis]) {
      return true;
    }
    position[axis] = 0;
  }
  return false;
}

/// The offset, under `strides`, of the element at row-major position `position` within `dims`.
inline std::int64_t offset_of(std::int64_t position, Dims dims, Dims strides) {
  std::int64_t offset = 0;
  for (std::size_t axis = dims.size(); axis-- > 0 && position != 0;) {
    offset += position % dims[axis] * strides[axis];
    position /= dims[axis];
  }
  return offset;
}

}  // namespace opdock
