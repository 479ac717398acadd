// Parses protobuf within the memory and nesting limits: two bytes of a file can become a message of
// hundreds. A plugin that includes this header must link protobuf itself.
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

/// A message in an arena of its own. The memory limit is checked against the arena's size, so it
/// holds only for messages that have one.
template <class Message>
class ArenaMessage {
 public:
  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_; }

 private:
  google::protobuf::Arena arena_;
  Message* message_ = Message::default_instance().New(&arena_);
};

/// An input stream that ends early once the arena of `target` exceeds the memory limit.
/// merge_message uses it; give it to a TextFormat parser yourself.
class MemoryLimitedInput final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  MemoryLimitedInput(std::string_view bytes, const google::protobuf::MessageLite& target)
      : bytes_(bytes), arena_(target.GetArena()) {
    require(bytes.size() < INT_MAX, ErrorCode::limit,
            "it holds a protobuf message of more than 2 GiB");
  }

  /// Fails if the limit was exceeded. Call it after parsing, whether or not that succeeded.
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

namespace detail {

/// Protobuf does not say why it rejects bytes.
inline void require_well_formed(bool condition) {
  if (!condition) {
    fail("its protobuf data is truncated, corrupt or nested too deep (the nesting limit is ",
         limit_of(Limit::nesting), ")");
  }
}

/// A subgraph is three messages below its graph: a node, an attribute and itself.
inline int recursion_limit() { return static_cast<int>(3 * limit_of(Limit::nesting)) + 64; }

}  // namespace detail

/// Merges serialised bytes into `target`. Fails if they are malformed or exceed a limit.
inline void merge_message(google::protobuf::MessageLite& target, std::string_view bytes) {
  if (bytes.empty()) {
    return;
  }
  MemoryLimitedInput input(bytes, target);
  google::protobuf::io::CodedInputStream stream(&input);
  stream.SetRecursionLimit(detail::recursion_limit());
  const bool parsed = target.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  input.check_memory();
  detail::require_well_formed(parsed);
}

}  // namespace opdock::importing
