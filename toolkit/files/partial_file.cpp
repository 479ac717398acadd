#include "partial_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <opdock/error.hpp>
#include <utility>

namespace opdock {
namespace {

constexpr const char* own_descriptors = "/proc/self/fd/";

bool is_named(int descriptor, const std::filesystem::path& name) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(name.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// A writer's lock ends with its process.
void remove_if_abandoned(const std::filesystem::path& name) {
  const int descriptor = open(name.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor >= 0) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_named(descriptor, name)) {
      unlink(name.c_str());
    }
    close(descriptor);
  }
}

}  // namespace

PartialFile::PartialFile(std::filesystem::path target, mode_t mode) : target_(std::move(target)) {
  if (access(own_descriptors, X_OK) == 0) {
    descriptor_ =
        open((target_.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ >= 0) {
    flock(descriptor_, LOCK_EX | LOCK_NB);
  } else {
    take_free_name([&](const Name& name) { return create_as(name, mode); });
  }
}

PartialFile::~PartialFile() {
  if (!name_.empty()) {
    unlink(name_.c_str());
  }
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

bool PartialFile::replace_target() {
  // A link cannot replace a file.
  if (name_.empty() && link_as(target_)) {
    return true;
  }
  if ((name_.empty() && !take_free_name([&](const Name& name) { return link_as(name); })) ||
      std::rename(name_.c_str(), target_.c_str()) != 0) {
    return false;
  }
  name_.clear();
  return true;
}

bool PartialFile::create_as(const Name& name, mode_t mode) {
  descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor_ < 0) {
    return false;
  }
  // Until it is locked, another writer can take it for a leftover.
  const bool is_contested = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (is_contested || !is_named(descriptor_, name)) {
    close(std::exchange(descriptor_, -1));
    errno = EEXIST;
  }
  return descriptor_ >= 0;
}

bool PartialFile::link_as(const Name& name) const {
  return linkat(AT_FDCWD, message(own_descriptors, descriptor_).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

bool PartialFile::take_free_name(const std::function<bool(const Name&)>& take) {
  constexpr int max_writers = 10'000;
  for (int number = 0; number < max_writers; ++number) {
    const Name name = target_.parent_path() / message(".opdock-", number, ".partial");
    remove_if_abandoned(name);
    if (take(name)) {
      name_ = name;
      return true;
    }
    if (errno != EEXIST) {
      break;
    }
  }
  return false;
}

}  // namespace opdock
