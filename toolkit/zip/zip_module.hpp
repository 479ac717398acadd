// Zip archives, by libzip. That library and the libcrypto behind it take over a millisecond to
// load, so this folder is built as a module, which the toolkit opens for the first .npz.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::toolkit {

/// Fills a buffer and returns the number of bytes, which is 0 only at the end.
using ByteSource = std::function<std::size_t(char* buffer, std::size_t capacity)>;
using ByteSink = std::function<void(std::string_view bytes)>;
using ZipVisitor = std::function<void(const std::string& name, const ByteSource& contents)>;

/// A file to store, in two parts so that a large body needs no copy.
struct ZipEntry {
  std::string name;
  std::string_view header;
  std::string_view body;
};

/// The module exports one, as `opdock_zip_module`.
struct ZipModule {
  /// Fails before anything is inflated if the entries together exceed the memory limit.
  void (*read)(const std::filesystem::path& file, const ZipVisitor& visit);
  /// With no compression.
  void (*write)(const std::vector<ZipEntry>& entries, const ByteSink& sink);
};

}  // namespace opdock::toolkit
