// Each claim replaces a node, and perhaps some after it, if the integer kernels can run it.
#pragma once

#include <opdock/graph.hpp>
#include <optional>

#include "../channels_last.hpp"
#include "../simd/kernels.hpp"
#include "vector/kernels.hpp"

namespace opdock::cpu::integer {

struct Target {
  /// The best integer kernels of the instruction set that the float ones use.
  explicit Target(const Kernels& kernels);

  const Kernels* floats;
  const CodeKernels* codes;
};

void claim_code_matmul(Node node, Target target);
void claim_code_convolution(Node node, Target target, ChannelsLast& layout);
void claim_nibble_matmul(Node node, Target target);
void claim_dynamic_quantize(Node node, Target target, ChannelsLast& layout);

constexpr bool is_byte_code(DType dtype) { return dtype == DType::uint8 || dtype == DType::int8; }

/// That of a `quantize` or `dequantize` between float32 and bytes, with one constant scale and zero
/// point.
std::optional<Coding> constant_coding(Node node);

/// Whether the value is only the channels-first form of a channels-last one.
bool is_channels_last_inside(Value value);

}  // namespace opdock::cpu::integer
