#include "external_data.hpp"

#include <charconv>
#include <opdock/error.hpp>
#include <string>

namespace opdock::onnx_import {
namespace {

std::string external_entry(const proto::TensorProto& tensor, std::string_view key) {
  for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == key) {
      return entry.value();
    }
  }
  return {};
}

/// 0 if the entry is absent.
std::uint64_t external_number(const proto::TensorProto& tensor, std::string_view key) {
  const std::string text = external_entry(tensor, key);
  const char* last = text.data() + text.size();
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), last, number);
  require(text.empty() || (error == std::errc() && end == last), "its external ", key, " '", text,
          "' is not a number of bytes");
  return number;
}

}  // namespace

StoredBytes find_external_data(const importing::ModelSource& source,
                               const proto::TensorProto& tensor, std::uint64_t size) {
  const std::string location = external_entry(tensor, "location");
  const std::uint64_t offset = external_number(tensor, "offset");
  const std::uint64_t length = external_number(tensor, "length");
  require(length == 0 || length == size, "its external length is ", length,
          " bytes, but its shape needs ", size);
  const importing::SourceFile& file = source.companion(location, "its external data");
  const std::string_view bytes = file.bytes();
  require(offset <= bytes.size() && size <= bytes.size() - offset, "it needs ", size,
          " bytes at offset ", offset, " of '", location, "', which has only ", bytes.size());
  return {bytes.substr(offset, size), &file};
}

}  // namespace opdock::onnx_import
