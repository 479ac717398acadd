// A table is blocks of entries, then an index block whose values locate the others, then a footer
// that locates the index. Each block is followed by its kind of compression and its checksum.
#include "sorted_table.hpp"

#include <functional>
#include <opdock/limits.hpp>

#include "byte_cursor.hpp"
#include "crc32c.hpp"

namespace opdock::tensorflow_import {
namespace {

using EntryVisitor = std::function<void(const std::string& key, std::string_view value)>;

/// Snappy's stream is literal runs and copies of earlier output. Only early TensorFlow wrote it.
std::string inflate_snappy(std::string_view packed) {
  ByteCursor input(packed);
  const std::uint64_t size = input.varint();
  check_limit(Limit::memory, size, "unpacking a block");
  std::string output;
  while (!input.at_end() && output.size() <= size) {
    const std::uint32_t tag = input.fixed(1);
    const std::uint32_t kind = tag & 3U;
    const std::uint64_t field = tag >> 2U;
    if (kind == 0) {
      constexpr std::uint64_t longest_inline = 59;
      output +=
          input.take((field > longest_inline ? input.fixed(field - longest_inline) : field) + 1);
      continue;
    }
    const std::uint64_t length = kind == 1 ? (field & 7U) + 4 : field + 1;
    const std::uint64_t distance =
        kind == 1 ? ((field >> 3U) << 8U) | input.fixed(1) : input.fixed(kind == 2 ? 2 : 4);
    require(distance > 0 && distance <= output.size(), "a compressed block copies from nowhere");
    for (std::uint64_t copied = 0; copied < length; ++copied) {
      output += output[output.size() - distance];
    }
  }
  require(output.size() == size, "a compressed block does not have the size that it declares");
  return output;
}

struct BlockPlace {
  explicit BlockPlace(ByteCursor& cursor) : offset(cursor.varint()), size(cursor.varint()) {}

  std::uint64_t offset;
  std::uint64_t size;
};

std::string read_block(std::string_view table, const BlockPlace& place) {
  ByteCursor cursor(table);
  cursor.take(place.offset);
  const std::string_view stored = cursor.take(place.size);
  const std::uint32_t compression = cursor.fixed(1);
  require(cursor.fixed(4) == stored_checksum(table.substr(place.offset, place.size + 1)),
          "a block's checksum does not match");
  require(compression <= 1, "a block has the unknown compression ", compression);
  return compression == 1 ? inflate_snappy(stored) : std::string(stored);
}

/// A key is stored as what it adds to a prefix of the one before. The block ends in a list of the
/// places where that starts afresh, which only a search needs.
void for_each_entry(std::string_view block, const EntryVisitor& visit) {
  constexpr std::size_t word = 4;
  require(block.size() >= word, "a block is too short");
  const std::uint64_t restarts = ByteCursor(block.substr(block.size() - word)).fixed(word);
  require(restarts < block.size() / word, "a block is shorter than its list of restarts");
  // Writers start afresh every 16 keys, so the keys are at most 16 times as long as the block.
  const std::uint64_t most_key_bytes = 64 * block.size();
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
    require(key_bytes <= most_key_bytes, "a block's keys are far longer than the block");
    visit(key, cursor.take(value_size));
  }
}

}  // namespace

std::map<std::string, std::string> read_sorted_table(std::string_view bytes) {
  constexpr std::size_t footer_size = 48;
  require(bytes.size() >= footer_size && bytes.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"),
          "it is truncated, or is no index at all");
  ByteCursor footer(bytes.substr(bytes.size() - footer_size));
  [[maybe_unused]] const BlockPlace filters(footer);
  const BlockPlace index(footer);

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
    const BlockPlace place(cursor);
    require(place.offset >= read_to, "its blocks overlap");
    for_each_entry(read_block(bytes, place), keep);
    read_to = place.offset + place.size;
  });
  return entries;
}

}  // namespace opdock::tensorflow_import
