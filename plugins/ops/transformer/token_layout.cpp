// Sequence packing: decides where each needed token of a padded batch goes in a smaller batch, in
// which short sequences share a row.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <span>
#include <utility>

#include "needed_tokens.hpp"
#include "token_packing.hpp"

namespace opdock::ops {
namespace {

/// [batch, length]: what the features and the masks among the tokens broadcast to.
Shape padded_sizes(const Inference& node) {
  Shape sizes{1, 1};
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    const TokenOperand kind = token_operand(node, index);
    const Shape dims = node.shape(index);
    if (kind == TokenOperand::mask || kind == TokenOperand::outer_mask) {
      require(dims.size() >= 3 && node.dtype(index) == DType::float32 &&
                  position_axis(node, index, dims.size()) + 1 == dims.size(),
              "a mask must be float32 [batch, ..., queries, keys], but is ", node.input(index));
    }
    if (kind == TokenOperand::mask) {
      sizes = broadcast_shapes(sizes, {1, dims[dims.size() - 2]});
    }
    if (kind == TokenOperand::features || kind == TokenOperand::mask) {
      const std::size_t axis = position_axis(node, index, dims.size());
      sizes = broadcast_shapes(sizes, {dims[0], dims[axis]});
    }
  }
  return sizes;
}

void infer_token_layout(const Inference& node) {
  for (const char* list : {"kinds", "axes", "margins", "drop_nans"}) {
    require(static_cast<std::size_t>(node.property<TensorView>(list).size()) == node.input_count(),
            "`", list, "` needs one entry for each input");
  }
  node.set_output(0, DType::int64, {3});
  node.set_output(1, DType::int64, {unknown_dim, unknown_dim, 2});
  const Shape sizes = padded_sizes(node);
  for (std::size_t index = 0; index < node.input_count(); ++index) {
    require(is_convertible(node.dtype(index)), "expected numbers, but got ", node.input(index));
    if (token_operand(node, index) != TokenOperand::positions) {
      const Shape dims = node.shape(index);
      const std::size_t axis = position_axis(node, index, dims.size());
      broadcast_shapes(sizes, {dims[0], dims[axis]});
    }
  }
  node.set_output(1, DType::int64, {sizes[0], sizes[1], 2});
}

/// Each width needs a plan, so there are only 16 between one power of two and the next.
std::int64_t rounded_width(std::int64_t width) {
  const auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(width)));
  const std::int64_t unit = std::max<std::int64_t>(step / 16, 1);
  return divide_rounding_up(width, unit) * unit;
}

/// In units of one token's linear layers. Attention matches those at about this many keys.
double cost_of(std::int64_t rows, std::int64_t width) {
  constexpr double break_even_keys = 1024;
  const auto keys = static_cast<double>(width);
  return static_cast<double>(rows) * keys * (1 + (keys / break_even_keys));
}

/// Bin packing by first fit, longest first, in time proportional to the packed batch.
class RowPacker {
 public:
  static std::int64_t scratch_size(std::int64_t batch, std::int64_t length) {
    return add_dims(batch, multiply_dims(2, add_dims(length, 1)));
  }

  RowPacker(std::span<const std::uint8_t> needed, std::int64_t length, std::int64_t* scratch)
      : first_(scratch, length + 1),
        waiting_(scratch + length + 1, length + 1),
        next_(scratch + (2 * (length + 1))) {
    std::ranges::fill(first_, none);
    for (std::int64_t item = std::ssize(needed) / length; item-- > 0;) {
      const std::int64_t count = std::ranges::count(needed.subspan(item * length, length), 1);
      next_[item] = std::exchange(first_[count], item);
      longest_ = std::max(longest_, count);
      items_ += count > 0 ? 1 : 0;
    }
  }

  std::int64_t longest() const { return longest_; }
  /// Of those that have a needed token.
  std::int64_t items() const { return items_; }

  /// Calls place(item, row, column) for each item, and returns the number of rows.
  template <class Place>
  std::int64_t pack(std::int64_t width, bool shares_rows, const Place& place) {
    std::ranges::copy(first_, waiting_.begin());
    std::int64_t row = 0;
    for (std::int64_t left = items_; left > 0; ++row) {
      std::int64_t column = 0;
      for (std::int64_t count = longest_; count > 0 && (shares_rows || column == 0);) {
        if (const std::int64_t item = waiting_[count]; item != none) {
          waiting_[count] = next_[item];
          place(item, row, column);
          column += count;
          --left;
          count = std::min(count, width - column);
        } else {
          --count;
        }
      }
    }
    return row;
  }

 private:
  static constexpr std::int64_t none = -1;

  /// By count of tokens, the head of a list of items that `next_` links.
  std::span<std::int64_t> first_;
  std::span<std::int64_t> waiting_;
  std::int64_t* next_;
  std::int64_t longest_ = 0;
  std::int64_t items_ = 0;
};

PackedSizes cheapest_layout(RowPacker& packer, std::int64_t batch, std::int64_t length,
                            bool shares_rows) {
  // A shared row needs a mask of its width squared.
  constexpr std::int64_t widest_shared = 1024;
  constexpr double least_gain = 1.02;
  PackedSizes best{batch, length, RowUse::unpacked};
  double lowest = cost_of(batch, length);
  const auto consider = [&](PackedSizes sizes) {
    if (const double cost = cost_of(sizes.rows, sizes.width); cost * least_gain < lowest) {
      best = sizes;
      lowest = cost;
    }
  };
  if (packer.items() == 0) {
    return best;
  }
  const std::int64_t narrowest = std::min(rounded_width(packer.longest()), length);
  consider({packer.items(), narrowest, RowUse::own});
  if (!shares_rows) {
    return best;
  }
  std::int64_t rows = packer.items();
  for (std::int64_t width = narrowest; rows > 1 && width <= std::min(4 * narrowest, widest_shared);
       width = rounded_width(width + 1)) {
    check_stop();
    rows = packer.pack(width, true, [](auto... /*place*/) {});
    consider({rows, width, RowUse::shared});
  }
  return best;
}

void run_token_layout(const Call& call) {
  const std::int64_t batch = call.output(1).dims()[0];
  const std::int64_t length = call.output(1).dims()[1];
  PackedSizes sizes{batch, length, RowUse::unpacked};
  if (call.output(1).size() == 0) {
    sizes.store(call.output(0));
    return;
  }
  auto* scratch = call.scratch().data_as<std::int64_t>();
  const std::span needed(
      reinterpret_cast<std::uint8_t*>(scratch + RowPacker::scratch_size(batch, length)),
      static_cast<std::size_t>(batch * length));
  find_needed_tokens(call, length, needed, scratch);
  RowPacker packer(needed, length, scratch);
  if (std::ranges::find(needed, 0) != needed.end()) {
    sizes = cheapest_layout(packer, batch, length, call.property<bool>("share_rows"));
  }
  sizes.store(call.output(0));

  auto* places = call.output(1).data_as<TokenPlace>();
  std::fill_n(places, batch * length, TokenPlace{-1, -1});
  const bool is_packed = sizes.use != RowUse::unpacked;
  const auto place = [&](std::int64_t item, std::int64_t row, std::int64_t column) {
    for (std::int64_t token = 0; token < length; ++token) {
      if (needed[(item * length) + token] != 0) {
        places[(item * length) + token] =
            is_packed ? TokenPlace{row, column++} : TokenPlace{item, token};
      }
    }
  };
  packer.pack(sizes.width, sizes.use == RowUse::shared, place);
}

Plan plan_token_layout(const Inference& node) {
  const Shape sizes = node.output(1).shape;
  const std::int64_t tokens = multiply_dims(sizes[0], sizes[1]);
  const std::int64_t integers = tokens > 0 ? RowPacker::scratch_size(sizes[0], sizes[1]) : 0;
  return {run_token_layout,
          static_cast<std::size_t>(add_dims(multiply_dims(integers, sizeof(integers)), tokens))};
}

void infer_planned_sizes(const Inference& node) {
  require(node.common_dtype() == DType::int64, "expected int64, but got ", node.input(0));
  node.set_output(0, DType::int64, node.shape(0));
}

}  // namespace

OPDOCK_REGISTER(token_layout, registry) {
  registry
      .op("token_layout",
          "The sizes of a packed batch, and the row and column there of each needed token")
      .internal()
      .inputs({"operands..."})
      .outputs(2)
      .required_property("kinds", PropertyKind::strings)
      .required_property("axes", PropertyKind::integers)
      .required_property("margins", PropertyKind::reals)
      .required_property("drop_nans", PropertyKind::integers)
      .property("keep_unmasked", false)
      .property("share_rows", true)
      .infer(infer_token_layout)
      .plan(plan_token_layout);
  registry.op("planned_sizes", "The sizes themselves; the later steps are planned for each list")
      .internal()
      .inputs({"sizes", "usual"})
      .annotate("sizes_later_steps", true)
      .infer(infer_planned_sizes)
      .kernel([](const Call& call) { call.output(0).copy_from(call.input(0)); });
}

}  // namespace opdock::ops
