#include "checkpoint.hpp"

#include <algorithm>
#include <opdock/importing/companion_file.hpp>
#include <opdock/importing/mapped_file.hpp>
#include <utility>

#include "checksum.hpp"
#include "sstable.hpp"
#include "tensor_reader.hpp"

namespace opdock::tensorflow_import {
namespace {

std::string five_digits(int number) {
  const std::string digits = message(number);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

}  // namespace

Checkpoint::Checkpoint(CheckpointSource source, Graph graph)
    : source_(std::move(source)), graph_(graph) {
  const std::string name = source_.prefix + ".index";
  const importing::MappedFile file(
      importing::find_companion(source_.model, name, "the checkpoint's index"));
  importing::declare_companion(graph, file.path());
  try {
    table_ = read_sstable(file.bytes());
    require(table_.contains(""), "it has no header");
    importing::merge_message(*header_, table_[""]);
  } catch (const Error& error) {
    fail("the checkpoint's index ", name, " is damaged: ", error.what());
  }
  require(header_->endianness() == 0, "the checkpoint ", name, " is big-endian");
}

const proto::CheckpointEntry& Checkpoint::entry(const std::string& key) {
  const proto::CheckpointEntry*& known = entries_[key];
  if (known == nullptr) {
    const auto found = table_.find(key);
    require(found != table_.end(), source_.prefix, ".index has no key '", key, "'");
    proto::CheckpointEntry* parsed =
        proto::CheckpointEntry::default_instance().New(header_->GetArena());
    importing::merge_message(*parsed, found->second);
    known = parsed;
  }
  return *known;
}

Tensor Checkpoint::tensor(const proto::CheckpointEntry& entry) {
  Tensor& known = tensors_[&entry];
  if (!known) {
    known = read(entry);
  }
  return known;
}

Checkpoint::Shard& Checkpoint::shard_of(const proto::CheckpointEntry& entry) {
  const int number = entry.shard_id();
  const int count = header_->num_shards();
  require(number >= 0 && number < count, "it is in shard ", number, " of ", count);
  Shard& shard = shards_[number];
  if (shard.path.empty()) {
    shard.path = importing::find_companion(
        source_.model,
        message(source_.prefix, ".data-", five_digits(number), "-of-", five_digits(count)),
        "the checkpoint's shard");
  }
  return shard;
}

Tensor Checkpoint::read(const proto::CheckpointEntry& entry) {
  const Type type = type_of(entry.dtype(), entry.shape());
  require(type.is_concrete() && entry.offset() >= 0 &&
              entry.size() == multiply_dims(element_count(type.shape), size_of(type.dtype)),
          "the checkpoint gives ", entry.size(), " bytes at offset ", entry.offset(), " for ",
          type);
  Shard& shard = shard_of(entry);
  Tensor stored = graph_.map_file(shard.path, entry.offset(), type.dtype, type.shape);
  if (!source_.verify && type.dtype != DType::boolean) {
    return stored;  // Nothing reads or copies its bytes, so an overlap costs nothing.
  }
  const auto require_intact = [&](bool condition, const char* cause) {
    require(condition, "the checkpoint's shard ", shard.path.native(), " is damaged: ", cause);
  };
  shard.bytes_used += entry.size();
  require_intact(shard.bytes_used <= file_size(shard.path), "its tensors overlap");
  const std::string_view bytes(stored.data_as<char>(), stored.byte_size());
  require_intact(!source_.verify || masked_crc32c(bytes) == entry.crc32c(),
                 "a checksum does not match");
  return type.dtype == DType::boolean ? decode_bools(type.shape, bytes) : stored;
}

}  // namespace opdock::tensorflow_import
