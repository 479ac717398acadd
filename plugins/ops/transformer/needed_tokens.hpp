// Finds, from the contents of attention masks and pooling weights, the tokens of a padded batch on
// which a result depends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <opdock/kernel.hpp>
#include <span>

namespace opdock::ops {

/// What an input of `token_layout` is. All but `positions` have the batch as their first axis, and
/// broadcast along it and along their position axis.
enum class TokenOperand : std::uint8_t {
  features,    ///< enters the packed layers
  mask,        ///< float32 [batch, ..., queries, keys], of an attention among the tokens
  outer_mask,  ///< the same, of an attention whose queries are not the tokens
  weights,     ///< a token is read where one of its weights is not 0
  positions,   ///< these positions are read in every item
};

TokenOperand token_operand(const PropertyReader& properties, std::size_t index);

/// The position axis of an operand of this rank. A mask's is that of its keys.
std::size_t position_axis(const PropertyReader& properties, std::size_t index, std::size_t rank);

/// Sets `needed`, [batch, length], to 1 for each token that is read or that such a token attends
/// to, and else to 0. Where a NaN or an infinity might cross a mask, every token is needed.
/// `pending` is working memory for `length` positions.
void find_needed_tokens(const Call& call, std::int64_t length, std::span<std::uint8_t> needed,
                        std::int64_t* pending);

}  // namespace opdock::ops
