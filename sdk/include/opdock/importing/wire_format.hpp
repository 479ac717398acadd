// What the generated classes cannot do: leave a field unparsed, and read one they do not know.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <opdock/error.hpp>
#include <opdock/importing/parsed_message.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::importing {

using google::protobuf::io::CodedInputStream;

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct WireField {
  int number = 0;
  WireType type = WireType::varint;
  std::string_view payload;  ///< ends where the field does; empty for a varint
};

inline const std::uint8_t* octets(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

inline std::optional<std::uint64_t> read_payload_size(CodedInputStream& stream, WireType type) {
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

/// Removes the first field from `rest`. The stream sees only the field's header, so its 2 GiB
/// limit does not apply.
inline WireField take_field(std::string_view& rest) {
  constexpr std::size_t longest_header = 20;
  CodedInputStream stream(octets(rest), static_cast<int>(std::min(rest.size(), longest_header)));
  const std::uint32_t tag = stream.ReadTag();
  WireField field{static_cast<int>(tag >> 3U), static_cast<WireType>(tag & 7U), {}};
  const std::optional<std::uint64_t> size = read_payload_size(stream, field.type);
  rest.remove_prefix(stream.CurrentPosition());
  require_well_formed(field.number != 0 && size && *size <= rest.size());
  field.payload = rest.substr(0, *size);
  rest.remove_prefix(*size);
  return field;
}

/// As merge, but each length-delimited field of this number goes to `take` unread.
inline void merge_except(google::protobuf::MessageLite& target, std::string_view bytes, int number,
                         const std::function<void(std::string_view payload)>& take) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t before = bytes.size() - rest.size();
    const WireField field = take_field(rest);
    if (field.number == number && field.type == WireType::delimited) {
      merge(target, bytes.substr(0, before));
      take(field.payload);
      bytes = rest;
    }
  }
  merge(target, bytes);
}

/// The payloads of a length-delimited field, whether or not the generated class knows it.
inline std::vector<std::string> payloads_of(const google::protobuf::MessageLite& source,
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
