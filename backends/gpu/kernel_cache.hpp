// Compiled kernels, in memory and on disk.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "device.hpp"

namespace opdock::gpu {

class KernelCache {
 public:
  /// `setting` is that of `kernel_cache` in the config.
  KernelCache(Device& device, std::string_view setting);

  /// The kernel of this text, which follows the device's prelude. It lives as long as the cache.
  const Program& program(const std::string& text);

 private:
  std::unique_ptr<Program> load_or_compile(const std::string& source) const;

  Device& device_;
  std::filesystem::path folder_;  ///< empty if nothing is kept on disk
  std::mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<Program>> programs_;
};

}  // namespace opdock::gpu
