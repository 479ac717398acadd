// A table lookup from x86's shuffle of bytes (vpshufb), which indexes a block of 16 by the low four
// bits, and gives 0 where the top bit is set.
//
// Each half of the table is held as the xor of each block with the one before. An index less 16 k
// has no top bit for just the blocks k up to its own, whose xor is therefore its own block.

class ByteLookup {
 public:
  explicit ByteLookup(const ByteTable& table) {
    for (Index block = 0; block < 2 * blocks_per_half; ++block) {
      const std::uint8_t* own = &table[block * block_bytes];
      differences_[block] =
          repeat_block(own) ^
          (block % blocks_per_half == 0 ? Bytes{} : repeat_block(own - block_bytes));
    }
  }

  [[gnu::always_inline]] Bytes operator()(Bytes indices) const {
    Bytes within = indices & 127;
    Bytes low{};
    Bytes high{};
#pragma GCC unroll 8
    for (Index block = 0; block < blocks_per_half; ++block, within -= block_bytes) {
      low ^= shuffle_blocks(differences_[block], within);
      high ^= shuffle_blocks(differences_[blocks_per_half + block], within);
    }
    return indices > 127 ? high : low;
  }

 private:
  static constexpr Index blocks_per_half = 8;

  Bytes differences_[2 * blocks_per_half];
};
