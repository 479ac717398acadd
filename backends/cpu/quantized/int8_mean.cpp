// The mean of a dequantised tensor along adjacent axes, as in global average pooling. The bytes are
// summed exactly, in pieces that follow each other in memory, and each sum is scaled once.
#include <algorithm>
#include <opdock/shapes/sizes.hpp>

#include "byte_functions.hpp"
#include "layers.hpp"

namespace opdock::cpu::quantized {
namespace {

constexpr Index mean_piece_bytes = 32 << 10;
/// Fewer rows would not repay their sums.
constexpr Index min_mean_rows = 32;

/// The input is [outer, extent, inner], and the mean is along the middle axis.
class ByteMean {
 public:
  ByteMean(const Shape& input, std::size_t first_axis, std::size_t end_axis, QuantParams params,
           const QuantizedKernels& kernels)
      : kernels_(&kernels),
        params_(params),
        outer_(element_count(input.slice(0, first_axis))),
        extent_(element_count(input.slice(first_axis, end_axis))),
        inner_(element_count(input.slice(end_axis, input.size()))),
        piece_rows_(std::max(mean_piece_bytes / std::max<Index>(inner_, 1), min_mean_rows)),
        pieces_(divide_rounding_up(extent_, piece_rows_)) {}

  std::size_t scratch_bytes() const {
    return (outer_ * pieces_ * inner_ + 1) * sizeof(std::int32_t);
  }

  void operator()(const Call& call) const {
    const auto* input = call.input(0).data_as<std::uint8_t>();
    auto* const sums = call.scratch().data_as<std::int32_t>();
    const auto sum_pieces = [&](Index begin, Index end) {
      for (Index piece = begin; piece < end; ++piece) {
        const Index first = piece % pieces_ * piece_rows_;
        sum_piece(input + (((piece / pieces_ * extent_) + first) * inner_),
                  std::min(piece_rows_, extent_ - first), sums + (piece * inner_));
      }
    };
    const Index piece_bytes = std::min(piece_rows_, extent_) * inner_;
    call.threads().parallel_for(outer_ * pieces_, mean_piece_bytes / (piece_bytes + 256),
                                sum_pieces);
    const double factor = static_cast<double>(params_.scale) / static_cast<double>(extent_);
    auto* means = call.output(0).data<float>();
    for (Index item = 0; item < outer_; ++item) {
      for (Index column = 0; column < inner_; ++column) {
        Index total = -extent_ * params_.zero_point;
        for (Index piece = item * pieces_; piece < (item + 1) * pieces_; ++piece) {
          total += sums[(piece * inner_) + column];
        }
        *means++ = static_cast<float>(static_cast<double>(total) * factor);
      }
    }
  }

 private:
  void sum_piece(const std::uint8_t* input, Index rows, std::int32_t* sums) const {
    if (inner_ == 1) {
      *sums = kernels_->sum_bytes(input, rows, params_.flip);
    } else {
      kernels_->sum_columns(input, rows, inner_, params_.flip, sums);
    }
  }

  const QuantizedKernels* kernels_;
  QuantParams params_;
  Index outer_;
  Index extent_;
  Index inner_;
  Index piece_rows_;
  Index pieces_;
};

}  // namespace

void claim_int8_mean(Node node, Target target) {
  const Node dequantize = node.input(0).producer();
  const auto params =
      dequantize.is("dequantize") ? constant_quant_params(dequantize) : std::nullopt;
  if (!params || !has_ordinary_scale(*params) ||
      node.property<std::string_view>("kind") != "mean") {
    return;
  }
  const Shape shape = node.input(0).shape();
  const Shape mask = axis_mask(
      node.properties().property_or<Shape>("axes", axis_range(0, shape.size())), shape.size());
  const auto is_reduced = [](Index entry) { return entry != 0; };
  const auto* const begin = std::ranges::find_if(mask, is_reduced);
  const auto* const end = std::find_if_not(begin, mask.end(), is_reduced);
  const std::size_t first_axis = begin - mask.begin();
  const std::size_t end_axis = end - mask.begin();
  const Index extent = element_count(shape.slice(first_axis, end_axis));
  if (std::any_of(end, mask.end(), is_reduced) || (is_known(extent) && extent < min_mean_rows)) {
    return;
  }
  Kernel kernel;
  kernel.plan = [=](const Inference& inference) -> Plan {
    const ByteMean mean(inference.shape(0), first_axis, end_axis, *params, *target.integers);
    return {mean, mean.scratch_bytes()};
  };
  node.output().graph().claim("int8_mean", std::move(kernel), {dequantize.input(0)}, node,
                              node.outputs());
}

}  // namespace opdock::cpu::quantized
