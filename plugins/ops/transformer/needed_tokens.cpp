#include "needed_tokens.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <opdock/kernels/elements.hpp>
#include <opdock/limits.hpp>
#include <opdock/shapes/sizes.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// An additive mask, seen as [batch, heads, queries, keys].
class MaskRows {
 public:
  MaskRows(const Call& call, std::size_t index, std::int64_t item)
      : margin_(call.property<TensorView>("margins").values<double>()[index]),
        drops_nans_(call.property<Dims>("drop_nans")[index] != 0) {
    const Dims dims = call.input(index).dims();
    heads_ = element_count(dims.subspan(1, dims.size() - 3));
    queries_ = dims[dims.size() - 2];
    keys_ = dims.back();
    data_ = call.input(index).data<float>() + (dims[0] == 1 ? 0 : item * rows() * keys_);
  }

  std::int64_t rows() const { return heads_ * queries_; }
  std::int64_t heads() const { return heads_; }
  bool varies_by_query() const { return queries_ != 1; }
  std::int64_t row_of(std::int64_t head, std::int64_t query) const {
    return (head * queries_) + (queries_ == 1 ? 0 : query);
  }
  float at(std::int64_t row, std::int64_t key) const {
    return data_[(row * keys_) + (keys_ == 1 ? 0 : key)];
  }
  bool hides_from_itself(std::int64_t head, std::int64_t token) const {
    return at(row_of(head, token), token) < -margin_;
  }
  bool repeats(std::int64_t row, std::int64_t other) const {
    return std::memcmp(data_ + (row * keys_), data_ + (other * keys_), keys_ * sizeof(float)) == 0;
  }

  /// A key whose mask is below this has the weight 0 exactly. NaN if the softmax is NaN.
  double threshold(std::int64_t row) const {
    float highest = minus_infinity;
    bool has_nan = false;
    for (const float value : std::span(data_ + (row * keys_), keys_)) {
      highest = std::max(highest, value);
      has_nan |= std::isnan(value);
    }
    if (has_nan || std::isinf(highest)) {
      return !has_nan && highest < 0 && drops_nans_ ? 0 : std::numeric_limits<double>::quiet_NaN();
    }
    constexpr double rounding = 4 * std::numeric_limits<float>::epsilon();
    return highest - margin_ - (std::abs(highest) * rounding);
  }

  bool gives_nan() const {
    for (std::int64_t row = 0; row < rows(); ++row) {
      if ((row == 0 || !repeats(row, row - 1)) && std::isnan(threshold(row))) {
        return true;
      }
    }
    return false;
  }

 private:
  double margin_;
  bool drops_nans_;
  const float* data_;
  std::int64_t heads_;
  std::int64_t queries_;
  std::int64_t keys_;
};

/// The needed tokens of one item of the batch.
class TokenSearch {
 public:
  TokenSearch(const Call& call, std::int64_t batch, std::int64_t item,
              std::span<std::uint8_t> needed, std::int64_t* pending)
      : call_(call), batch_(batch), item_(item), needed_(needed), found_(pending) {}

  /// False if a mask gives NaN.
  bool run() {
    for (std::size_t index = 0; index < call_.input_count(); ++index) {
      mark_read(index);
    }
    // A token that one layer needs is computed in all, so each mask sees every needed query.
    for (std::int64_t done = 0; done < count_ && count_ < length();) {
      const std::int64_t end = count_;
      for (std::size_t index = 0; index < call_.input_count(); ++index) {
        if (token_operand(call_, index) == TokenOperand::mask) {
          mark_attended(MaskRows(call_, index, item_), done, end);
        }
      }
      done = end;
    }
    return !has_nan_;
  }

 private:
  std::int64_t length() const { return std::ssize(needed_); }

  void mark(std::int64_t token) {
    if (needed_[token] == 0) {
      needed_[token] = 1;
      found_[count_++] = token;
    }
  }

  void mark_keys(const MaskRows& mask, std::int64_t row) {
    const double threshold = mask.threshold(row);
    has_nan_ |= std::isnan(threshold);
    for (std::int64_t key = 0; key < length(); ++key) {
      if (mask.at(row, key) >= threshold) {
        mark(key);
      }
    }
  }

  void mark_attended(const MaskRows& mask, std::int64_t begin, std::int64_t end) {
    end = mask.varies_by_query() ? end : 1;
    for (std::int64_t head = 0; head < mask.heads(); ++head) {
      check_stop();
      for (std::int64_t next = begin; next < end && count_ < length(); ++next) {
        const std::int64_t row = mask.row_of(head, found_[next]);
        if (next == begin || !mask.repeats(row, mask.row_of(head, found_[next - 1]))) {
          mark_keys(mask, row);
        }
      }
    }
  }

  void mark_unmasked(const MaskRows& mask) {
    for (std::int64_t head = 0; head < mask.heads(); ++head) {
      for (std::int64_t token = 0; token < length(); ++token) {
        if (!mask.hides_from_itself(head, token)) {
          mark(token);
        }
      }
    }
  }

  /// The items of a reader that read this one: all of them, if it is broadcast.
  std::array<std::int64_t, 2> readers_in(TensorView operand) const {
    const std::int64_t items = operand.dims()[0];
    if (batch_ == 1 || items == 1) {
      return {0, items};
    }
    return {item_, item_ + 1};
  }

  void mark_outer_keys(std::size_t index) {
    const auto [first, end] = readers_in(call_.input(index));
    for (std::int64_t reader = first; reader < end; ++reader) {
      const MaskRows mask(call_, index, reader);
      for (std::int64_t row = 0; row < mask.rows() && count_ < length(); ++row) {
        if (row == 0 || !mask.repeats(row, row - 1)) {
          mark_keys(mask, row);
        }
      }
    }
  }

  void mark_weighted(TensorView weights, std::size_t axis) {
    const AxisSplit split(weights.dims().subspan(1), axis - 1);
    const std::int64_t bytes = split.inner * static_cast<std::int64_t>(size_of(weights.dtype()));
    const auto [first, end] = readers_in(weights);
    for (std::int64_t block = first * split.outer; block < end * split.outer; ++block) {
      // Either the weights or the tokens may be broadcast.
      const std::int64_t places = length() == 1 ? split.extent : length();
      for (std::int64_t place = 0; place < places; ++place) {
        const std::byte* own =
            weights.bytes() + (((block * split.extent) + (split.extent == 1 ? 0 : place)) * bytes);
        if (std::any_of(own, own + bytes, [](std::byte bits) { return bits != std::byte{0}; })) {
          mark(length() == 1 ? 0 : place);
        }
      }
    }
  }

  void mark_read(std::size_t index) {
    const TensorView operand = call_.input(index);
    const TokenOperand kind = token_operand(call_, index);
    if (kind == TokenOperand::mask && call_.property<bool>("keep_unmasked")) {
      mark_unmasked(MaskRows(call_, index, item_));
    } else if (kind == TokenOperand::outer_mask) {
      mark_outer_keys(index);
    } else if (kind == TokenOperand::weights) {
      mark_weighted(operand, position_axis(call_, index, operand.rank()));
    } else if (kind == TokenOperand::positions) {
      // The reader reports one that is out of range.
      for_each_element<std::int64_t>(operand, [&](std::int64_t position) {
        if (position >= -length() && position < length()) {
          mark(position < 0 ? position + length() : position);
        }
      });
    }
  }

  const Call& call_;
  std::int64_t batch_;
  std::int64_t item_;
  std::span<std::uint8_t> needed_;
  /// The marked tokens, in the order of their marking.
  std::int64_t* found_;
  std::int64_t count_ = 0;
  bool has_nan_ = false;
};

/// Whether no element is so large that the layers might overflow.
bool is_moderate(TensorView features) {
  constexpr float largest = 1e9F;
  int outliers = 0;
  for (const float value : features.values<float>()) {
    outliers |= std::abs(value) <= largest ? 0 : 1;
  }
  return outliers == 0;
}

/// 0 times NaN is NaN, so no mask would stop one, be it from padding or from another item.
bool may_give_nan(const Call& call, std::size_t index) {
  const TensorView operand = call.input(index);
  const TokenOperand kind = token_operand(call, index);
  if (kind == TokenOperand::features) {
    return operand.dtype() == DType::float32 && !is_moderate(operand);
  }
  for (std::int64_t item = 0; kind == TokenOperand::mask && item < operand.dims()[0]; ++item) {
    check_stop();
    if (MaskRows(call, index, item).gives_nan()) {
      return true;
    }
  }
  return false;
}

}  // namespace

TokenOperand token_operand(const PropertyReader& properties, std::size_t index) {
  static constexpr std::array<std::string_view, 5> names{"features", "mask", "outer_mask",
                                                         "weights", "positions"};
  const std::string_view name =
      properties.property<TensorView>("kinds").string(static_cast<std::int64_t>(index));
  const auto* found = std::ranges::find(names, name);
  require(found != names.end(), "'", name, "' is no kind of operand");
  return static_cast<TokenOperand>(found - names.begin());
}

std::size_t position_axis(const PropertyReader& properties, std::size_t index, std::size_t rank) {
  const std::size_t axis = normalize_axis(properties.property<Dims>("axes")[index], rank);
  require(axis > 0, "the first axis is the batch, and cannot hold the positions");
  return axis;
}

void find_needed_tokens(const Call& call, std::int64_t length, std::span<std::uint8_t> needed,
                        std::int64_t* pending) {
  std::ranges::fill(needed, 0);
  const std::int64_t batch = std::ssize(needed) / length;
  bool is_safe = true;
  for (std::int64_t item = 0; item < batch && is_safe; ++item) {
    is_safe = TokenSearch(call, batch, item, needed.subspan(item * length, length), pending).run();
  }
  const bool skips_any = std::ranges::find(needed, 0) != needed.end();
  for (std::size_t index = 0; index < call.input_count() && is_safe && skips_any; ++index) {
    is_safe = !may_give_nan(call, index);
  }
  if (!is_safe) {
    std::ranges::fill(needed, 1);
  }
}

}  // namespace opdock::ops
