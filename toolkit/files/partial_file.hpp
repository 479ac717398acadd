// The temporary file behind an atomic write. If the process is killed, none piles up.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>

namespace opdock {

/// It has no name until it is complete (O_TMPFILE), so it ends with the process. On a file system
/// that cannot do that, and for the instant before it replaces a file, it is the first
/// `.opdock-N.partial` of its folder that no live writer has locked: the next one removes a
/// leftover. Failures set errno.
class PartialFile {
 public:
  PartialFile(std::filesystem::path target, mode_t mode);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  /// Negative if it could not be made.
  int descriptor() const { return descriptor_; }
  bool replace_target();

 private:
  using Name = std::filesystem::path;

  bool create_as(const Name& name, mode_t mode);
  bool link_as(const Name& name) const;
  /// Calls `take` with one name after another while it fails with EEXIST.
  bool take_free_name(const std::function<bool(const Name&)>& take);

  Name target_;
  Name name_;
  int descriptor_ = -1;
};

}  // namespace opdock
