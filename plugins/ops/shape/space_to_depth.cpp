// Moving blocks of pixels into the channels and back, also known as pixel shuffle.
#include <cstdint>
#include <opdock/compose/axis_size.hpp>
#include <opdock/registration.hpp>
#include <string_view>

namespace opdock::ops {
namespace {

struct ImageSizes {
  static ImageSizes of(Value x) {
    require(!x.type().ranked || x.rank() == 4,
            "expected [batch, channels, height, width], but got ", x.type());
    return {{x, 0}, {x, 1}, {x, 2}, {x, 3}};
  }

  AxisSize batch;
  AxisSize channels;
  AxisSize height;
  AxisSize width;
};

Value decompose_depth_to_space(const Decomposition& node) {
  const Value x = node.input(0);
  const auto block = node.property<std::int64_t>("blocksize");
  const auto [batch, channels, height, width] = ImageSizes::of(x);
  const AxisSize depth = channels / multiply_dims(block, block);
  const Value pixels =
      node.property<std::string_view>("mode") == "DCR"
          ? permute(reshape_to(x, {batch, block, block, depth, height, width}), {0, 3, 4, 1, 5, 2})
          : permute(reshape_to(x, {batch, depth, block, block, height, width}), {0, 1, 4, 2, 5, 3});
  return reshape_to(pixels, {batch, depth, height * block, width * block});
}

Value decompose_space_to_depth(const Decomposition& node) {
  const Value x = node.input(0);
  const auto block = node.property<std::int64_t>("blocksize");
  const auto [batch, channels, height, width] = ImageSizes::of(x);
  const AxisSize rows = height / block;
  const AxisSize columns = width / block;
  const Value pixels =
      permute(reshape_to(x, {batch, channels, rows, block, columns, block}), {0, 3, 5, 1, 2, 4});
  return reshape_to(pixels, {batch, channels * multiply_dims(block, block), rows, columns});
}

}  // namespace

OPDOCK_REGISTER(space_to_depth, registry) {
  registry
      .op("depth_to_space",
          "Moves channels into blocks of pixels; the cell of the block varies slowest along the "
          "channels for DCR, and fastest for CRD")
      .required_property("blocksize", PropertyKind::integer)
      .at_least(1)
      .property("mode", "DCR")
      .one_of({"DCR", "CRD"})
      .decompose(decompose_depth_to_space);
  registry
      .op("space_to_depth", "Moves blocks of pixels into channels, undoing depth_to_space's DCR")
      .required_property("blocksize", PropertyKind::integer)
      .at_least(1)
      .decompose(decompose_space_to_depth);
}

}  // namespace opdock::ops
