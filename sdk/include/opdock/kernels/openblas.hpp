// BLAS and LAPACK for kernels: opdock's private copy of OpenBLAS, which is opened on first use.
#pragma once

#include <dlfcn.h>

#include <opdock/error.hpp>
#include <string>

namespace opdock {

/// Its routines run on the calling thread. They throw if memory runs out or the run is stopped.
class OpenBlas {
 public:
  static const OpenBlas& get() {
    static const OpenBlas library;
    return library;
  }

  /// A routine by its symbol's name, such as "dgetrf_". Fails if there is none.
  template <class Function>
  Function symbol(const char* name) const {
    void* address = dlsym(handle_, name);
    require(address != nullptr, ErrorCode::internal, file, " lacks ", name);
    return reinterpret_cast<Function>(address);
  }

 private:
  static constexpr const char* file = "libopdock_blas.so";

  OpenBlas() : handle_(dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      fail(ErrorCode::internal, "cannot open OpenBLAS: ", dlerror());
    }
    symbol<void (*)(const opdock_host*)>("opdock_blas_attach")(&detail::host());
  }

  /// It lies under the core's folder, wherever this plugin does.
  static std::string path() {
    Dl_info core{};
    require(dladdr(reinterpret_cast<void*>(detail::host().convert), &core) != 0,
            ErrorCode::internal, "cannot find the folder of ", file);
    const std::string library = core.dli_fname;
    return message(library.substr(0, library.rfind('/') + 1), "opdock/", file);
  }

  void* handle_;
};

}  // namespace opdock
