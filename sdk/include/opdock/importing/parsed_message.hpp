// Parsing protobuf within the limits. Two bytes of a file can stand for a message of hundreds.
#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <opdock/error.hpp>
#include <opdock/limits.hpp>
#include <string_view>

namespace opdock::importing {

/// A message in an arena of its own, which tells how much memory it has taken.
template <class Message>
class Parsed {
 public:
  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_; }

 private:
  google::protobuf::Arena arena_;
  Message* message_ = Message::default_instance().New(&arena_);
};

/// Hands bytes to a parser in pieces, and ends early if the message outgrows the memory limit.
class MeteredInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  MeteredInput(std::string_view bytes, const google::protobuf::MessageLite& target)
      : bytes_(bytes), arena_(target.GetArena()) {
    require(bytes.size() < INT_MAX, "it holds a protobuf message of more than 2 GiB");
  }

  /// Call it after parsing, whether or not that succeeded.
  void check_memory() const { check_limit(Limit::memory, taken(), "parsing it"); }

  bool Next(const void** data, int* size) override {
    constexpr std::uint64_t pieces_in_limit = 512;
    const std::string_view piece = bytes_.substr(position_, (limit_ / pieces_in_limit) + 1);
    if (piece.empty() || taken() > limit_) {
      return false;
    }
    *data = piece.data();
    *size = static_cast<int>(piece.size());
    position_ += piece.size();
    return true;
  }
  void BackUp(int count) override { position_ -= count; }
  bool Skip(int count) override {
    const std::size_t wanted = position_ + count;
    position_ = std::min(wanted, bytes_.size());
    return position_ == wanted;
  }
  std::int64_t ByteCount() const override { return static_cast<std::int64_t>(position_); }

 private:
  std::uint64_t taken() const { return arena_ != nullptr ? arena_->SpaceAllocated() : 0; }

  std::string_view bytes_;
  const google::protobuf::Arena* arena_;
  std::uint64_t limit_ = limit_of(Limit::memory);
  std::size_t position_ = 0;
};

/// Protobuf does not say why it rejects bytes.
inline void require_well_formed(bool condition) {
  if (!condition) {
    fail("its protobuf data is truncated, corrupt or nested too deep (the nesting limit is ",
         limit_of(Limit::nesting), ")");
  }
}

/// A subgraph is three messages below its graph: a node, an attribute and itself.
inline int deepest_message() { return static_cast<int>(3 * limit_of(Limit::nesting)) + 64; }

/// Merges serialised bytes into `target`. Fails if they are malformed.
inline void merge(google::protobuf::MessageLite& target, std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  MeteredInput input(bytes, target);
  google::protobuf::io::CodedInputStream stream(&input);
  stream.SetRecursionLimit(deepest_message());
  const bool parsed = target.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  input.check_memory();
  require_well_formed(parsed);
}

}  // namespace opdock::importing
