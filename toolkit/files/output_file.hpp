// Atomic writes: nobody ever sees half of a file.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace opdock {

class PartialFile;

/// Writes a new file that `commit` puts in the target's place, with the target's permissions and,
/// as far as that is allowed, its owner and group. Without that call the target is untouched.
/// A symlink is followed. A device or pipe, which must not be replaced, is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Waits for the disk, so that a file which is then committed is whole after a power cut too.
  void sync();
  void commit();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::unique_ptr<PartialFile> partial_;
  std::FILE* stream_ = nullptr;
};

}  // namespace opdock
