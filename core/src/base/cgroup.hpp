// What the process's cgroups allow it. Each answer is the tightest of its cgroup and that
// group's visible ancestors, or no_quota. `root` is the folder that holds proc and sys.
#pragma once

#include <cstdint>
#include <filesystem>

namespace opdock::core {

inline constexpr std::uint64_t no_quota = UINT64_MAX;

/// Rounded up, so that all of the quota can be used.
std::uint64_t processor_quota(const std::filesystem::path& root = "/");
/// In bytes.
std::uint64_t memory_quota(const std::filesystem::path& root = "/");

}  // namespace opdock::core
