// A pointer of the caller's, with the callback that releases it.
#pragma once

#include <opdock/c_api.h>

#include <utility>

namespace opdock::c_api {

/// Make one before anything can fail, so that the callback is called exactly once.
class UserData {
 public:
  UserData(opdock_release_callback release, void* pointer) : release_(release), pointer_(pointer) {}
  UserData(UserData&& other) noexcept
      : release_(std::exchange(other.release_, nullptr)), pointer_(other.pointer_) {}
  ~UserData() {
    if (release_ != nullptr) {
      release_(pointer_);
    }
  }

  void* get() const { return pointer_; }

 private:
  opdock_release_callback release_;
  void* pointer_;
};

}  // namespace opdock::c_api
