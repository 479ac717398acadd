// The concatenation of int8 tensors, each of which may be requantised by a table on its way.
#include <algorithm>
#include <opdock/shapes/sizes.hpp>

#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

using PartTables = std::vector<std::optional<ByteTable>>;

/// A task fills a piece of the output that stays in L1, one part after another.
void run_int8_concat(const Call& call, std::size_t axis, const PartTables& tables,
                     const QuantizedKernels& kernels) {
  constexpr Index piece_bytes = 16 << 10;
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const Index rows = element_count(output.dims().first(axis));
  const Index width = output.size() / rows;
  const Index piece_rows = std::max<Index>(piece_bytes / width, 1);
  // Each part of a long row is cut into as many pieces.
  const Index cuts = std::max<Index>(width / (piece_bytes * std::ssize(tables)), 1);
  const auto fill_piece = [&](Index first, Index cut) {
    std::uint8_t* to = output.data_as<std::uint8_t>() + (first * width);
    for (std::size_t index = 0; index < tables.size(); ++index) {
      const TensorView part = call.input(index);
      const Index length = part.size() / rows;
      const Index most = divide_rounding_up(length, cuts);
      const Index start = std::min(cut * most, length);
      const ByteRows job{part.data_as<std::uint8_t>() + (first * length) + start,
                         length,
                         to + start,
                         width,
                         std::min(piece_rows, rows - first),
                         std::min(most, length - start)};
      if (tables[index]) {
        kernels.look_up(job, *tables[index]);
      } else {
        kernels.copy_rows(job, 0);
      }
      to += length;
    }
  };
  call.threads().parallel_for(divide_rounding_up(rows, piece_rows) * cuts, 4,
                              [&](Index begin, Index end) {
                                for (Index piece = begin; piece < end; ++piece) {
                                  fill_piece(piece / cuts * piece_rows, piece % cuts);
                                }
                              });
}

}  // namespace

void claim_int8_concat(Node node, const Lookups& lookups, Target target) {
  if (!is_8_bit(node.output().dtype())) {
    return;
  }
  const std::size_t axis = normalize_axis(node.property<Index>("axis"), node.output().rank());
  Values parts = node.inputs();
  PartTables tables(parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (const auto found = lookups.find(parts[index].raw()); found != lookups.end()) {
      tables[index] = found->second;
      parts[index] = parts[index].producer().input(0);
    }
  }
  // The portable kernel can extend a cache in place.
  if (parts == node.inputs()) {
    return;
  }
  Kernel kernel;
  kernel.run = [=](const Call& call) { run_int8_concat(call, axis, tables, *target.integers); };
  node.output().graph().claim("int8_concat", std::move(kernel), parts, node, node.outputs());
}

}  // namespace opdock::cpu::quantized
