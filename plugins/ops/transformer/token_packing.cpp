// Sequence packing: moves tokens and attention masks between a padded batch and a packed one.
#include "token_packing.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <opdock/limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>

namespace opdock::ops {
namespace {

/// [rows, width] of a tensor of TokenPlace.
Shape shape_of_places(const Inference& node, std::size_t index) {
  const Shape dims = node.shape(index);
  require(node.dtype(index) == DType::int64 && dims.size() == 3 && may_equal(dims[2], 2),
          "expected int64 [rows, width, 2], but got ", node.input(index));
  return dims.slice(0, 2);
}

/// Along an axis that may be broadcast.
std::int64_t index_along(std::int64_t index, std::int64_t extent) {
  require(index >= 0 && (index < extent || extent == 1), "a token's place is out of range");
  return extent == 1 ? 0 : index;
}

void infer_token_sources(const Inference& node) {
  node.set_output(0, DType::int64, {unknown_dim, unknown_dim, 2});
  shape_of_places(node, 0);
  const PackedSizes sizes = PackedSizes::of(node.constant(1));
  node.set_output(0, DType::int64, {sizes.rows, sizes.width, 2});
}

/// The end of a row repeats its last token, which is as finite as any and attends to the same keys.
void run_token_sources(const Call& call) {
  const PackedSizes sizes = PackedSizes::of(call.input(1));
  auto* sources = call.output(0).data_as<TokenPlace>();
  const std::int64_t count = call.output(0).size() / 2;
  if (sizes.use == RowUse::unpacked) {
    for (std::int64_t slot = 0; slot < count; ++slot) {
      sources[slot] = {slot / sizes.width, slot % sizes.width};
    }
    return;
  }
  std::fill_n(sources, count, TokenPlace{-1, -1});
  const auto* places = call.input(0).data_as<TokenPlace>();
  const std::int64_t length = call.input(0).dims()[1];
  for (std::int64_t token = 0; token < call.input(0).size() / 2; ++token) {
    if (const auto [row, column] = places[token]; row >= 0) {
      require(row < sizes.rows && column >= 0 && column < sizes.width,
              "a token's place is out of range");
      sources[(row * sizes.width) + column] = {token / length, token % length};
    }
  }
  for (std::int64_t slot = 1; slot < count; ++slot) {
    sources[slot] = sources[slot].row < 0 ? sources[slot - 1] : sources[slot];
  }
}

std::size_t token_axis(const PropertyReader& properties, std::size_t rank) {
  const std::size_t axis = normalize_axis(properties.property<std::int64_t>("axis"), rank);
  require(axis > 0, "the first axis is the batch, and cannot hold the positions");
  return axis;
}

void infer_take_tokens(const Inference& node) {
  require(is_convertible(node.dtype(0)), "expected numbers, but got ", node.input(0));
  node.set_output(0, node.dtype(0));
  Shape dims = node.shape(0);
  const Shape places = shape_of_places(node, 1);
  dims[token_axis(node, dims.size())] = places[1];
  dims[0] = places[0];
  node.set_output(0, node.dtype(0), dims);
}

void run_take_tokens(const Call& call) {
  const TensorView x = call.input(0);
  const TensorView output = call.output(0);
  if (output.size() == 0) {
    return;
  }
  const AxisSplit from(x.dims().subspan(1), token_axis(call, x.rank()) - 1);
  const std::int64_t width = call.input(1).dims()[1];
  const std::int64_t bytes = from.inner * static_cast<std::int64_t>(size_of(x.dtype()));
  const auto* places = call.input(1).data_as<TokenPlace>();
  const std::int64_t items = x.dims()[0];
  const std::byte* source = x.bytes();
  std::byte* target = output.bytes();
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t slice = begin; slice < end; ++slice) {
      const std::int64_t block = slice / width;
      const auto [row, column] = places[(block / from.outer * width) + (slice % width)];
      if (row < 0) {
        std::memset(target + (slice * bytes), 0, bytes);
        continue;
      }
      const std::int64_t line = (index_along(row, items) * from.outer) + (block % from.outer);
      const std::int64_t offset = (line * from.extent) + index_along(column, from.extent);
      std::memcpy(target + (slice * bytes), source + (offset * bytes), bytes);
    }
  };
  call.threads().parallel_for(output.size() / from.inner, grain_for(from.inner), copy);
}

void infer_packed_mask(const Inference& node) {
  node.set_output(0, DType::float32);
  Shape dims = node.shape(0);
  require(node.dtype(0) == DType::float32 && dims.size() >= 3,
          "a mask must be float32 [batch, ..., queries, keys], but is ", node.input(0));
  const Shape places = shape_of_places(node, 1);
  const std::size_t queries = dims.size() - 2;
  Shape packed = dims;
  packed[0] = packed[queries] = packed.back() = unknown_dim;
  node.set_output(0, DType::float32, packed);
  const RowUse use = PackedSizes::of(node.constant(2)).use;
  if (use == RowUse::unpacked) {
    node.set_output(0, DType::float32, dims);
  } else if (is_known(dims[queries])) {
    packed[0] = places[0];
    packed[queries] = use == RowUse::own && dims[queries] == 1 ? 1 : places[1];
    packed.back() = places[1];
    node.set_output(0, DType::float32, packed);
  }
}

void run_packed_mask(const Call& call) {
  const TensorView mask = call.input(0);
  const TensorView output = call.output(0);
  if (PackedSizes::of(call.input(2)).use == RowUse::unpacked) {
    output.copy_from(mask);
    return;
  }
  if (output.size() == 0) {
    return;
  }
  const AxisSplit from(mask.dims().subspan(1), mask.rank() - 3);
  const std::int64_t width = output.dims().back();
  const std::int64_t queries = output.dims()[output.rank() - 2];
  const auto fill = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t line = begin; line < end; ++line) {
      const std::int64_t block = line / queries;
      const TokenPlace* keys = call.input(1).data_as<TokenPlace>() + (block / from.outer * width);
      const TokenPlace query = keys[line % queries];
      const std::int64_t head =
          (index_along(query.row, mask.dims()[0]) * from.outer) + (block % from.outer);
      const float* given =
          mask.data<float>() +
          (((head * from.extent) + index_along(query.column, from.extent)) * from.inner);
      float* packed = output.data<float>() + (line * width);
      for (std::int64_t key = 0; key < width; ++key) {
        const bool is_seen = keys[key].row == query.row && (key == 0 || keys[key] != keys[key - 1]);
        packed[key] = is_seen ? given[index_along(keys[key].column, from.inner)]
                              : -std::numeric_limits<float>::infinity();
      }
    }
  };
  call.threads().parallel_for(output.size() / width, grain_for(width), fill);
}

}  // namespace

OPDOCK_REGISTER(token_packing, registry) {
  registry.op("token_sources", "For each place of a packed batch, its token's item and position")
      .internal()
      .inputs({"places", "sizes"})
      .infer(infer_token_sources)
      .kernel(run_token_sources);
  registry
      .op("take_tokens", "The tokens of x at pairs of an item and a position; zeros for item -1")
      .internal()
      .inputs({"x", "places"})
      .property("axis", 1)
      .infer(infer_take_tokens)
      .kernel(run_take_tokens);
  registry.op("packed_mask", "An attention mask for a packed batch, which keeps its items apart")
      .internal()
      .inputs({"mask", "sources", "sizes"})
      .infer(infer_packed_mask)
      .kernel(run_packed_mask);
}

}  // namespace opdock::ops
