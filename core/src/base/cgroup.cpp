#include "cgroup.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

namespace opdock::core {
namespace {

/// Version 1 has a hierarchy for each set of controllers, and version 2 has one for all.
enum class CgroupVersion : std::uint8_t { one, two };

struct CgroupMount {
  CgroupVersion version;
  std::filesystem::path top_group;  ///< the group that `folder` shows
  std::filesystem::path folder;
};

struct Controller {
  std::string name;
  std::uint64_t (*quota)(const std::filesystem::path& folder, CgroupVersion version);
};

bool lists_controller(const std::string& names, const Controller& controller) {
  return ("," + names + ",").find("," + controller.name + ",") != std::string::npos;
}

/// mountinfo writes a space, tab, newline or backslash as a backslash and three octal digits.
std::string unescaped_mount_path(std::string text) {
  for (std::size_t at = text.find('\\'); at != std::string::npos && at + 3 < text.size();
       at = text.find('\\', at + 1)) {
    int code = 0;
    std::from_chars(text.data() + at + 1, text.data() + at + 4, code, 8);
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

/// From "ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS" in mountinfo.
std::optional<CgroupMount> cgroup_mount(const std::string& line, const Controller& controller) {
  const std::size_t dash = line.find(" - cgroup");
  if (dash == std::string::npos) {
    return std::nullopt;
  }
  const bool is_unified = line.compare(dash, 11, " - cgroup2 ") == 0;
  if (!is_unified && !lists_controller(line.substr(line.rfind(' ') + 1), controller)) {
    return std::nullopt;
  }
  std::string ignored;
  std::string top_group;
  std::string folder;
  std::istringstream(line) >> ignored >> ignored >> ignored >> top_group >> folder;
  return CgroupMount{is_unified ? CgroupVersion::two : CgroupVersion::one,
                     unescaped_mount_path(top_group), unescaped_mount_path(folder)};
}

/// From lines of "HIERARCHY:CONTROLLERS:GROUP", in which version 2 names no controller.
std::filesystem::path own_cgroup(const std::filesystem::path& root, CgroupVersion version,
                                 const Controller& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (std::getline(file, hierarchy, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (version == CgroupVersion::two ? controllers.empty()
                                      : lists_controller(controllers, controller)) {
      return group;
    }
  }
  return {};
}

/// A group with no quota has the word max or -1, or lacks the file.
std::uint64_t processors_of_cgroup(const std::filesystem::path& folder, CgroupVersion version) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (version == CgroupVersion::two) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return no_quota;
  }
  return static_cast<std::uint64_t>(((quota - 1) / period) + 1);
}

/// A group with no limit has the word max or no file. In version 1 it has a huge number.
std::uint64_t memory_of_cgroup(const std::filesystem::path& folder, CgroupVersion version) {
  std::int64_t bytes = 0;
  std::ifstream(folder /
                (version == CgroupVersion::two ? "memory.max" : "memory.limit_in_bytes")) >>
      bytes;
  return bytes > 0 ? static_cast<std::uint64_t>(bytes) : no_quota;
}

std::uint64_t quota_under_mount(const std::filesystem::path& root, const CgroupMount& mount,
                                const Controller& controller) {
  const std::filesystem::path below =
      own_cgroup(root, mount.version, controller).lexically_relative(mount.top_group);
  if (below.empty() || *below.begin() == "..") {
    return no_quota;  // the mount shows other groups than ours
  }
  std::filesystem::path folder = root / mount.folder.relative_path();
  std::uint64_t quota = controller.quota(folder, mount.version);
  for (const std::filesystem::path& name : below) {
    folder /= name;
    quota = std::min(quota, controller.quota(folder, mount.version));
  }
  return quota;
}

std::uint64_t tightest_quota(const std::filesystem::path& root, const Controller& controller) {
  std::uint64_t quota = no_quota;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (const std::optional<CgroupMount> mount = cgroup_mount(line, controller)) {
      quota = std::min(quota, quota_under_mount(root, *mount, controller));
    }
  }
  return quota;
}

}  // namespace

std::uint64_t processor_quota(const std::filesystem::path& root) {
  return tightest_quota(root, {"cpu", processors_of_cgroup});
}

std::uint64_t memory_quota(const std::filesystem::path& root) {
  return tightest_quota(root, {"memory", memory_of_cgroup});
}

}  // namespace opdock::core
