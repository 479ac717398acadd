// The prologue of a pointwise layer: the nodes before it that it computes itself, a block of rows
// at a time, so that their results never exist whole. They are a concatenation of channels, and
// then either a batch norm and a ReLU or clip, or the gate of a squeeze-and-excitation block.
#pragma once

#include <opdock/graph.hpp>
#include <optional>
#include <span>
#include <vector>

#include "simd/kernels.hpp"

namespace opdock::cpu {

struct RowSource {
  std::span<const opdock_tensor* const> parts;
  /// [batch or 1, 1..., channels], or nothing.
  TensorView gate;
  /// Of the prologue's result. If the gate has a batch, the parts may have none.
  Dims dims;
};

/// clamp((x - mean) * scale + bias). Each list is empty, or has a number for each channel.
struct ChannelArithmetic {
  /// Writes `count` rows of the result, from `first` on.
  void apply(const Kernels& kernels, const RowSource& source, Index first, Index count, float* to,
             Index to_stride) const;

  std::vector<float> mean;
  std::vector<float> scale;
  std::vector<float> bias;
  Clamp clamp;
};

struct Prologue {
  /// What is concatenated along the last axis, or one tensor.
  Values parts;
  Value gate = {};  ///< or nothing
  ChannelArithmetic arithmetic = {};
};

/// Matches the nodes that make `input`, which only the layer may read.
std::optional<Prologue> find_prologue(Value input);

/// Matches only a concatenation, all of whose parts but the last have a multiple of these channels.
std::optional<Prologue> find_concatenation(Value input, Index multiple = 1);

}  // namespace opdock::cpu
