// Moving the pixels of blocks into the batch and back, as dilated convolutions once needed.
#include <cstdint>
#include <opdock/compose/checks.hpp>
#include <opdock/compose/value_queries.hpp>
#include <opdock/registration.hpp>
#include <vector>

namespace opdock::ops {
namespace {

/// Blocks on the axes that follow the batch.
class Blocks {
 public:
  explicit Blocks(const Decomposition& node)
      : node_(node), sizes_(constant_integers(node.input(1))), rank_(node.input(0).rank()) {
    require(rank_ > sizes_.size(), "an input of rank ", rank_, " has no room for ", sizes_.size(),
            " block axes");
    for (const std::int64_t size : sizes_) {
      require(size >= 1, "a block's size must be at least 1, but is ", size);
    }
  }

  Value to_batch() const {
    const Value x = with_borders(node_.input(0), checked_non_negative(node_.input(2), "a pad"));
    std::vector<AxisSize> cut{{x, 0}};
    std::vector<AxisSize> merged{AxisSize(x, 0) * element_count(sizes_)};
    for (const std::int64_t axis : block_axes()) {
      merged.push_back(AxisSize(x, axis) / sizes_[axis - 1]);
      cut.insert(cut.end(), {merged.back(), sizes_[axis - 1]});
    }
    return rearranged(x, cut, elements_first(), merged);
  }

  Value to_space() const {
    const Value x = node_.input(0);
    std::vector<AxisSize> cut(sizes_.begin(), sizes_.end());
    cut.push_back(AxisSize(x, 0) / element_count(sizes_));
    std::vector<AxisSize> merged{cut.back()};
    for (const std::int64_t axis : block_axes()) {
      cut.emplace_back(x, axis);
      merged.push_back(cut.back() * sizes_[axis - 1]);
    }
    const Shape forward = elements_first();
    Shape order = forward;
    for (const std::int64_t axis : axis_range(0, forward.size())) {
      order[forward[axis]] = axis;
    }
    return with_borders(rearranged(x, cut, order, merged),
                        -checked_non_negative(node_.input(2), "a crop"));
  }

 private:
  Shape block_axes() const { return axis_range(1, sizes_.size() + 1); }

  /// The order that turns [batch, blocks 0, element 0, ...] into [element 0, ..., batch, blocks 0,
  /// ...].
  Shape elements_first() const {
    Shape elements;
    Shape blocks{0};
    for (const std::int64_t axis : block_axes()) {
      elements.push_back(2 * axis);
      blocks.push_back((2 * axis) - 1);
    }
    elements.append(blocks);
    return elements;
  }

  Value with_borders(Value x, Value pairs) const {
    return node_.add("pad", {x, flattened(permute(pairs, {1, 0})), Value(),
                             node_.graph().integers(block_axes())});
  }

  /// The lists leave out the axes that follow the block axes.
  Value rearranged(Value x, std::vector<AxisSize> cut, Shape order,
                   std::vector<AxisSize> merged) const {
    for (const std::int64_t axis : axis_range(sizes_.size() + 1, rank_)) {
      order.push_back(std::ssize(order));
      cut.emplace_back(x, axis);
      merged.push_back(cut.back());
    }
    return reshape_to(permute(reshape_to(x, cut), order), merged);
  }

  const Decomposition& node_;
  Shape sizes_;
  std::size_t rank_;
};

}  // namespace

OPDOCK_REGISTER(space_to_batch, registry) {
  registry.op("space_to_batch", "Pads x, and moves each cell of its blocks into the batch")
      .inputs({"x", "block_shape", "paddings"})
      .decompose([](const Decomposition& node) { return Blocks(node).to_batch(); });
  registry.op("batch_to_space", "Undoes space_to_batch")
      .inputs({"x", "block_shape", "crops"})
      .decompose([](const Decomposition& node) { return Blocks(node).to_space(); });
}

}  // namespace opdock::ops
