// A read-only memory map of a file, for parsing it without a copy.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <opdock/error.hpp>
#include <string_view>
#include <system_error>
#include <utility>

namespace opdock::importing {

/// Keep it only while importing: a file that is truncated under a mapping ends the process. For
/// weights use Graph::map_file, whose tensors do not depend on the file.
class MappedFile {
 public:
  /// Fails if the file cannot be read or is not a regular file.
  explicit MappedFile(std::filesystem::path path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const std::filesystem::path& path() const { return path_; }
  /// Valid for as long as this object is.
  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }
  /// Where a part of `bytes` starts in the file.
  std::uint64_t offset_of(std::string_view part) const { return part.data() - bytes().data(); }

 private:
  std::filesystem::path path_;
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

inline MappedFile::MappedFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  require(!is_other(path_, error), "it is a pipe or a device, not a regular file");
  size_ = std::filesystem::file_size(path_, error);
  if (!error && size_ > 0) {
    const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    address_ =
        descriptor < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (address_ == MAP_FAILED) {
      error.assign(errno, std::generic_category());
    }
    if (descriptor >= 0) {
      close(descriptor);
    }
  }
  if (error) {
    const bool is_exhausted = error == std::errc::not_enough_memory ||
                              error == std::errc::too_many_files_open ||
                              error == std::errc::too_many_files_open_in_system;
    fail(is_exhausted ? ErrorCode::limit : ErrorCode::unspecified, "cannot read ", path_.string(),
         ": ", error.message());
  }
}

inline MappedFile::~MappedFile() {
  if (address_ != nullptr) {
    munmap(address_, size_);
  }
}

}  // namespace opdock::importing
