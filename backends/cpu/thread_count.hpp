// How many threads the process's control groups leave work for.
#pragma once

#include <filesystem>

namespace opdock::cpu {

/// The tightest CPU quota of this process's cgroup and its visible ancestors, in processors. It is
/// rounded up, so that all of the quota can be used, and is the largest int if there is none.
/// `root` is the folder that holds proc and sys.
int threads_within_quota(const std::filesystem::path& root = "/");

}  // namespace opdock::cpu
