#include "output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <opdock/error.hpp>
#include <utility>

#include "partial_file.hpp"

namespace opdock {
namespace {

/// The name that a chain of symlinks ends in, whether or not a file has it.
std::filesystem::path link_target(std::filesystem::path path) {
  constexpr int max_links = 40;
  std::error_code is_no_link;
  for (int links = 0; links < max_links && !is_no_link; ++links) {
    const std::filesystem::path next = read_symlink(path, is_no_link);
    path = is_no_link ? path : path.parent_path() / next;
  }
  return path;
}

/// Nobody gains access: if the group cannot be kept, the new one has only what others had.
bool copy_permissions(const std::filesystem::path& from, const struct stat& old, int to) {
  const bool keeps_group = fchown(to, old.st_uid, old.st_gid) == 0 ||
                           fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
  constexpr const char* acl_name = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), acl_name, acl.data(), acl.size());
  if (size <= 0) {
    fremovexattr(to, acl_name);  // It may have inherited one from its folder.
  }
  const bool keeps_acl = size <= 0 || fsetxattr(to, acl_name, acl.data(), size, 0) == 0;
  const mode_t group = keeps_group && keeps_acl ? S_IRWXG : (old.st_mode & S_IRWXO) << 3U;
  // Some file systems have no permissions to set.
  return fchmod(to, old.st_mode & (S_IRWXU | group | S_IRWXO)) == 0 || errno == EPERM ||
         errno == EOPNOTSUPP;
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  check(exists || errno == ENOENT);
  const std::filesystem::path target = link_target(path_);
  // A file can be open, as /dev/stdout, and yet have no name to replace.
  if (exists && (!S_ISREG(old.st_mode) || access(target.c_str(), F_OK) != 0)) {
    stream_ = std::fopen(path_.c_str(), "wbe");
  } else {
    // Renaming would replace a write-protected file too.
    check(!exists || faccessat(AT_FDCWD, path_.c_str(), W_OK, AT_EACCESS) == 0);
    partial_ = std::make_unique<PartialFile>(target, exists ? 0600 : 0666);
    check(partial_->descriptor() >= 0);
    check(!exists || copy_permissions(path_, old, partial_->descriptor()));
    const int descriptor = fcntl(partial_->descriptor(), F_DUPFD_CLOEXEC, 0);
    check(descriptor >= 0);
    stream_ = fdopen(descriptor, "wb");
  }
  check(stream_ != nullptr);
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) {
    std::fclose(stream_);
  }
}

void OutputFile::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream_) == bytes.size());
}

void OutputFile::sync() {
  check(std::fflush(stream_) == 0 && (!partial_ || fsync(fileno(stream_)) == 0));
}

void OutputFile::commit() {
  check(std::fclose(std::exchange(stream_, nullptr)) == 0);
  check(!partial_ || partial_->replace_target());
  partial_.reset();
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded) {
    const int cause = errno;
    const bool is_bad_path = cause == ENOENT || cause == ENOTDIR || cause == EISDIR ||
                             cause == ENAMETOOLONG || cause == ELOOP;
    fail(is_bad_path ? ErrorCode::invalid_argument : ErrorCode::internal, path_.native(),
         ": cannot write: ", std::strerror(cause));
  }
}

}  // namespace opdock
