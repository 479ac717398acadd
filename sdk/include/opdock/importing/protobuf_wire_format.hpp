// Reads protobuf's wire format directly, for what generated classes cannot do: leave a large field
// in the file, and read a field that their schema lacks. The plugin must link protobuf itself.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <opdock/importing/protobuf_parsing.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::importing {

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

/// One field of a serialised message.
struct WireField {
  int number = 0;
  WireType type = WireType::varint;
  std::string_view payload;  ///< ends where the field does; empty for a varint
};

namespace detail {

inline std::optional<std::uint64_t> read_payload_size(
    google::protobuf::io::CodedInputStream& stream, WireType type) {
  std::uint64_t number = 0;
  switch (type) {
    case WireType::fixed32:
      return 4;
    case WireType::fixed64:
      return 8;
    case WireType::varint:
      return stream.ReadVarint64(&number) ? std::optional<std::uint64_t>(0) : std::nullopt;
    case WireType::delimited:
      return stream.ReadVarint64(&number) ? std::optional(number) : std::nullopt;
  }
  return std::nullopt;
}

/// A field whose payload may be cut short by the end of the bytes.
struct PartialField {
  WireField field;
  bool is_whole = false;
};

/// Nothing if its header is malformed.
inline std::optional<PartialField> take_partial_field(std::string_view& rest) {
  constexpr std::size_t longest_header = 20;
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const std::uint8_t*>(rest.data()),
      static_cast<int>(std::min(rest.size(), longest_header)));
  const std::uint32_t tag = stream.ReadTag();
  WireField field{static_cast<int>(tag >> 3U), static_cast<WireType>(tag & 7U), {}};
  const std::optional<std::uint64_t> size = read_payload_size(stream, field.type);
  if (field.number == 0 || !size) {
    return std::nullopt;
  }
  rest.remove_prefix(stream.CurrentPosition());
  field.payload = rest.substr(0, *size);
  rest.remove_prefix(field.payload.size());
  return PartialField{field, field.payload.size() == *size};
}

}  // namespace detail

/// Removes the first field from `rest` and returns it. Fails if it is malformed. Only the field's
/// header is parsed, so protobuf's 2 GiB limit does not apply.
inline WireField take_field(std::string_view& rest) {
  const std::optional<detail::PartialField> taken = detail::take_partial_field(rest);
  detail::require_well_formed(taken && taken->is_whole);
  return taken->field;
}

/// The payload of the first length-delimited field with this number, for format detection. It never
/// fails: it stops at malformed bytes, and gives as much of a truncated field as there is.
inline std::optional<std::string_view> peek_field(std::string_view bytes, int number) {
  while (const std::optional<detail::PartialField> taken = detail::take_partial_field(bytes)) {
    if (taken->field.number == number && taken->field.type == WireType::delimited) {
      return taken->field.payload;
    }
  }
  return std::nullopt;
}

/// Like merge_message, but passes each length-delimited field with this number to `take` unparsed.
/// The payload is a view of `bytes`.
inline void merge_message_except(google::protobuf::MessageLite& target, std::string_view bytes,
                                 int number,
                                 const std::function<void(std::string_view payload)>& take) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t before = bytes.size() - rest.size();
    const WireField field = take_field(rest);
    if (field.number == number && field.type == WireType::delimited) {
      merge_message(target, bytes.substr(0, before));
      take(field.payload);
      bytes = rest;
    }
  }
  merge_message(target, bytes);
}

/// The payloads of a length-delimited field, whether or not the generated class knows it.
inline std::vector<std::string> field_payloads(const google::protobuf::MessageLite& source,
                                               int number) {
  const std::string bytes = source.SerializeAsString();
  std::vector<std::string> payloads;
  for (std::string_view rest = bytes; !rest.empty();) {
    const WireField field = take_field(rest);
    if (field.number == number && field.type == WireType::delimited) {
      payloads.emplace_back(field.payload);
    }
  }
  return payloads;
}

}  // namespace opdock::importing
