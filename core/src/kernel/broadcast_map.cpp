// A kernel only ever sees dense arrays. An input that is broadcast is read in place where a tile
// lies within one of its rows, and is otherwise copied into a buffer that stays in the L1 cache.
#include "broadcast_map.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace opdock::core {
namespace {

constexpr std::size_t max_map_inputs = 8;
constexpr std::int64_t buffer_bytes = 8192;
/// Rows this long are worth one kernel call each.
constexpr std::int64_t long_row = 512;
/// Less work than this is not worth waking a thread for.
constexpr std::size_t map_grain = 32768;

void repeat_element(const std::byte* element, std::size_t size, std::byte* to, std::int64_t count) {
  if (size == sizeof(std::uint32_t) && count < long_row) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, element, size);
    std::fill_n(reinterpret_cast<std::uint32_t*>(to), count, bits);
    return;
  }
  if (size == sizeof(std::uint64_t) && count < long_row) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, size);
    std::fill_n(reinterpret_cast<std::uint64_t*>(to), count, bits);
    return;
  }
  std::memcpy(to, element, size);
  const std::size_t total = size * static_cast<std::size_t>(count);
  for (std::size_t done = size; done < total; done *= 2) {
    std::memcpy(to + done, to, std::min(done, total - done));
  }
}

class BroadcastMap {
 public:
  BroadcastMap(const opdock_kernel& kernel, opdock_properties properties, InputTensors inputs,
               TensorView output)
      : kernel_(kernel), properties_(properties), inputs_(inputs), output_(output) {
    require(inputs.size() <= max_map_inputs, "an elementwise op takes at most 8 inputs");
    const std::int64_t total = output.size();
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      require(inputs[index] != nullptr, "input ", index, " is missing");
      dtypes_[index] = inputs[index]->dtype;
      whole_[index] = input(index).size() == total;
      single_[index] = input(index).size() == 1;
      all_whole_ = all_whole_ && whole_[index];
    }
  }

  bool needs_layout() const { return !all_whole_; }

  /// The output's axes, merged where every input steps through them evenly.
  struct Layout {
    Shape dims;
    std::array<Shape, max_map_inputs> strides;
    std::int64_t tile = buffer_bytes;
  };

  void lay_out(Layout& layout) {
    layout_ = &layout;
    bool is_flat = true;
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      is_flat = is_flat && (whole_[index] || single_[index]);
      if (!whole_[index]) {
        layout.tile = std::min(layout.tile, buffer_bytes >> std::countr_zero(size(index)));
      }
    }
    if (!is_flat) {
      merge_axes(layout);
      return;
    }
    layout.dims.push_back(output_.size());
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      layout.strides[index].push_back(whole_[index] ? 1 : 0);
    }
  }

  void merge_axes(Layout& layout) const {
    const Dims dims = output_.dims();
    std::array<Shape, max_map_inputs> full;
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      require(broadcast_shapes(output_.shape(), input(index).shape()) == output_.shape(), "input ",
              index, " does not broadcast to the output");
      full[index] = broadcast_strides(input(index).dims(), dims.size());
    }
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] == 1) {
        continue;
      }
      bool merges = !layout.dims.empty();
      for (std::size_t index = 0; merges && index < inputs_.size(); ++index) {
        merges = layout.strides[index].back() == full[index][axis] * dims[axis];
      }
      if (!merges) {
        layout.dims.push_back(1);
      }
      layout.dims.back() *= dims[axis];
      for (std::size_t index = 0; index < inputs_.size(); ++index) {
        layout.strides[index].resize(layout.dims.size());
        layout.strides[index].back() = full[index][axis];
      }
    }
  }

  static opdock_status run(void* state, std::size_t begin, std::size_t end) {
    const auto& self = *static_cast<const BroadcastMap*>(state);
    const auto first = static_cast<std::int64_t>(begin);
    const auto last = static_cast<std::int64_t>(end);
    if (self.layout_ != nullptr) {
      return self.run_broadcast(first, last);
    }
    Pointers pointers{};
    for (std::size_t index = 0; index < self.inputs_.size(); ++index) {
      pointers[index] = self.element(index, first);
    }
    return self.call(pointers, first, last - first);
  }

 private:
  using Pointers = std::array<const void*, max_map_inputs>;

  /// Remembers what it holds, since a broadcast input repeats.
  struct Buffer {
    alignas(64) std::array<std::byte, buffer_bytes> bytes;
    std::int64_t source = -1;
    std::int64_t count = 0;
  };

  TensorView input(std::size_t index) const { return TensorView(inputs_[index]); }
  std::size_t size(std::size_t index) const { return size_of(static_cast<DType>(dtypes_[index])); }
  const std::byte* element(std::size_t index, std::int64_t offset) const {
    return input(index).bytes() + (static_cast<std::size_t>(offset) * size(index));
  }

  opdock_status call(const Pointers& pointers, std::int64_t position, std::int64_t count) const {
    const opdock_tile tile{
        sizeof(tile),
        properties_,
        static_cast<std::size_t>(count),
        pointers.data(),
        dtypes_.data(),
        inputs_.size(),
        output_.bytes() + (static_cast<std::size_t>(position) * size_of(output_.dtype())),
        output_.raw()->dtype};
    return kernel_.map(kernel_.state, &tile);
  }

  /// The whole rows of an input that start at the output's `position`.
  void spread_rows(std::size_t index, std::int64_t position, std::int64_t count,
                   std::byte* to) const {
    const Shape& dims = layout_->dims;
    const Shape& strides = layout_->strides[index];
    const std::size_t outer = dims.size() - 2;
    const std::size_t row_bytes = static_cast<std::size_t>(dims.back()) * size(index);
    std::int64_t offset = 0;
    std::int64_t rows_left = 0;
    for (std::int64_t done = 0; done < count; done += dims.back(), to += row_bytes, --rows_left) {
      if (rows_left == 0) {
        offset = offset_of(position + done, dims, strides);
        rows_left = dims[outer] - ((position + done) / dims.back() % dims[outer]);
      }
      if (strides.back() == 0) {
        repeat_element(element(index, offset), size(index), to, dims.back());
      } else {
        std::memcpy(to, element(index, offset), row_bytes);
      }
      offset += strides[outer];
    }
  }

  const void* tile_of(std::size_t index, std::int64_t position, std::int64_t count,
                      Buffer& buffer) const {
    if (whole_[index]) {
      return element(index, position);
    }
    const Shape& strides = layout_->strides[index];
    const std::int64_t offset = single_[index] ? 0 : offset_of(position, layout_->dims, strides);
    const bool in_one_row = count <= layout_->dims.back();
    if (in_one_row && strides.back() != 0) {
      return element(index, offset);
    }
    // Elements that one offset determines: a single one, or one row over and over.
    const bool periodic =
        in_one_row ? false : input(index).size() == layout_->dims.back() && strides.back() != 0;
    const bool repeats = in_one_row || periodic || single_[index];
    if (!repeats || buffer.source != offset || buffer.count < count) {
      if (repeats && !periodic) {
        repeat_element(element(index, offset), size(index), buffer.bytes.data(), count);
      } else {
        spread_rows(index, position, count, buffer.bytes.data());
      }
      buffer.source = repeats ? offset : -1;
      buffer.count = count;
    }
    return buffer.bytes.data();
  }

  opdock_status run_broadcast(std::int64_t position, std::int64_t end) const {
    std::array<Buffer, max_map_inputs> buffers;
    Pointers pointers{};
    const std::int64_t row = layout_->dims.back();
    std::int64_t column = position == 0 ? 0 : position % row;
    while (position < end) {
      // A tile is part of one row, or several whole rows.
      const std::int64_t room = std::min(layout_->tile, end - position);
      const std::int64_t count = row >= long_row || column != 0 || room < row
                                     ? std::min(room, row - column)
                                     : room / row * row;
      for (std::size_t index = 0; index < inputs_.size(); ++index) {
        pointers[index] = tile_of(index, position, count, buffers[index]);
      }
      if (const opdock_status status = call(pointers, position, count); status != OPDOCK_OK) {
        return status;
      }
      position += count;
      column = column + count >= row ? 0 : column + count;
    }
    return OPDOCK_OK;
  }

  const opdock_kernel& kernel_;
  opdock_properties properties_;
  InputTensors inputs_;
  TensorView output_;
  std::array<opdock_dtype, max_map_inputs> dtypes_{};
  std::array<bool, max_map_inputs> whole_{};
  std::array<bool, max_map_inputs> single_{};
  bool all_whole_ = true;
  const Layout* layout_ = nullptr;
};

}  // namespace

void run_broadcast_map(Context& context, const opdock_kernel& kernel, opdock_properties properties,
                       InputTensors inputs, TensorView output) {
  const auto total = static_cast<std::size_t>(output.size());
  if (total == 0) {
    return;
  }
  BroadcastMap map(kernel, properties, inputs, output);
  if (!map.needs_layout()) {
    context.parallel_for(total, map_grain, BroadcastMap::run, &map);
    return;
  }
  BroadcastMap::Layout layout;
  map.lay_out(layout);
  context.parallel_for(total, map_grain, BroadcastMap::run, &map);
}

}  // namespace opdock::core
