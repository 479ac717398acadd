// A table is blocks of entries, then an index block whose values locate the others, then a footer
// that locates the index. Each block is followed by its kind of compression and its checksum.
#include "sstable.hpp"

#include <snappy.h>

#include <functional>
#include <opdock/limits.hpp>

#include "byte_cursor.hpp"
#include "checksum.hpp"

namespace opdock::tensorflow_import {
namespace {

using EntryVisitor = std::function<void(const std::string& key, std::string_view value)>;

/// Only early TensorFlow compressed its blocks.
std::string uncompress_snappy(std::string_view compressed) {
  check_limit(Limit::memory, ByteCursor(compressed).varint(), "unpacking a block");
  // Validating allocates nothing, so a block that overstates its size costs no memory.
  std::string block;
  require(snappy::IsValidCompressedBuffer(compressed.data(), compressed.size()) &&
              snappy::Uncompress(compressed.data(), compressed.size(), &block),
          "a compressed block is not valid Snappy data");
  return block;
}

struct BlockHandle {
  explicit BlockHandle(ByteCursor& cursor) : offset(cursor.varint()), size(cursor.varint()) {}

  std::uint64_t offset;
  std::uint64_t size;
};

std::string read_block(std::string_view table, const BlockHandle& handle) {
  ByteCursor cursor(table);
  cursor.take(handle.offset);
  const std::string_view stored = cursor.take(handle.size);
  const std::uint32_t compression = cursor.fixed(1);
  require(cursor.fixed(4) == masked_crc32c(table.substr(handle.offset, handle.size + 1)),
          "a block's checksum does not match");
  require(compression <= 1, "a block has the unknown compression ", compression);
  return compression == 1 ? uncompress_snappy(stored) : std::string(stored);
}

/// A key is stored as what it adds to a prefix of the one before. The block ends in a list of the
/// restart points, where a whole key is stored, which only a search needs.
void for_each_entry(std::string_view block, const EntryVisitor& visit) {
  constexpr std::size_t word = 4;
  require(block.size() >= word, "a block is too short");
  const std::uint64_t restarts = ByteCursor(block.substr(block.size() - word)).fixed(word);
  require(restarts < block.size() / word, "a block is shorter than its list of restarts");
  // Writers restart every 16 keys, so the keys are at most 16 times as long as the block.
  const std::uint64_t max_key_bytes = 64 * block.size();
  std::uint64_t key_bytes = 0;
  std::string key;
  for (ByteCursor cursor(block.substr(0, block.size() - ((restarts + 1) * word)));
       !cursor.at_end();) {
    const std::uint64_t shared = cursor.varint();
    const std::uint64_t added = cursor.varint();
    const std::uint64_t value_size = cursor.varint();
    require(shared <= key.size(), "a key shares more than the one before it has");
    key.resize(shared);
    key += cursor.take(added);
    key_bytes += key.size();
    require(key_bytes <= max_key_bytes, "a block's keys are far longer than the block");
    visit(key, cursor.take(value_size));
  }
}

}  // namespace

std::map<std::string, std::string> read_sstable(std::string_view bytes) {
  constexpr std::size_t footer_size = 48;
  require(bytes.size() >= footer_size && bytes.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"),
          "it is truncated, or is no index at all");
  ByteCursor footer(bytes.substr(bytes.size() - footer_size));
  [[maybe_unused]] const BlockHandle filters(footer);
  const BlockHandle index(footer);

  std::map<std::string, std::string> entries;
  std::uint64_t memory = 0;
  const EntryVisitor keep = [&](const std::string& key, std::string_view value) {
    require(entries.empty() || entries.rbegin()->first < key, "its keys are out of order");
    memory += (4 * sizeof(std::string)) + key.size() + value.size();
    check_limit(Limit::memory, memory, "reading it");
    entries.emplace_hint(entries.end(), key, value);
  };
  std::uint64_t read_to = 0;
  for_each_entry(read_block(bytes, index), [&](const std::string& /*key*/, std::string_view value) {
    ByteCursor cursor(value);
    const BlockHandle handle(cursor);
    require(handle.offset >= read_to, "its blocks overlap");
    for_each_entry(read_block(bytes, handle), keep);
    read_to = handle.offset + handle.size;
  });
  return entries;
}

}  // namespace opdock::tensorflow_import
