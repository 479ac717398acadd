// Whether a GPU backend that cannot start is a failure, or only a reason to skip its tests.
#pragma once

#include <filesystem>
#include <string_view>

namespace opdock::test {

/// PoCL, which scripts/test installs, runs OpenCL on any processor.
inline bool must_start(std::string_view backend) {
  return backend == "opencl" && std::filesystem::exists("/etc/OpenCL/vendors/pocl.icd");
}

}  // namespace opdock::test
