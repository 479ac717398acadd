// Every kernel of a target, which has defined its leaves and its `family`.

// clang-format off
#include "tile-inl.hpp"
#include "coding-inl.hpp"
#include "nibbles-inl.hpp"
// clang-format on

constexpr CodeKernels kernels =
    with_tiles({.family = family,
                .name = family,
                .lanes = lanes,
                .reads_signed = reads_signed,
                .finish = {finish<Result::sums>, finish<Result::reals>, finish<Result::codes>,
                           finish<Result::scaled_codes>},
                .range = range,
                .quantize = quantize,
                .dequantize = dequantize,
                .nibble_products = {nibble_product<1>, nibble_product<2>, nibble_product<3>,
                                    nibble_product<4>},
                .expand_nibbles = expand_nibbles});
