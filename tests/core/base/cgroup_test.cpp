// What `threads: auto` and `memory: auto` come to.
#include "base/cgroup.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <map>
#include <opdock/runtime.hpp>

#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

constexpr std::uint64_t unlimited = core::no_quota;
const std::string unified =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
const std::string hybrid =
    "31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
    "32 30 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
    "33 30 0:29 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 master:2 - cgroup none rw,cpu,cpuacct\n";

/// Paths start at /sys/fs/cgroup.
using Files = std::map<std::string, std::string>;

std::uint64_t quota_with(std::uint64_t (*quota)(const std::filesystem::path&),
                         const std::string& mounts, const std::string& groups, const Files& files) {
  const TemporaryFolder root;
  root.write("proc/self/mountinfo", mounts);
  root.write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) {
    root.write("sys/fs/cgroup/" + name, text + "\n");
  }
  return quota(root.path());
}

std::uint64_t threads_with(const std::string& mounts, const std::string& groups,
                           const Files& files) {
  return quota_with(core::processor_quota, mounts, groups, files);
}

TEST(Memory, IsTheTightestOfTheGroupAndItsAncestors) {
  Files files{{"a/memory.max", "max"}, {"a/b/memory.max", "max"}, {"c/memory.max", "4096"}};
  EXPECT_EQ(quota_with(core::memory_quota, unified, "0::/a/b\n", files), unlimited);
  files["a/b/memory.max"] = "8589934592";
  EXPECT_EQ(quota_with(core::memory_quota, unified, "0::/a/b\n", files), 8589934592);
  files["a/memory.max"] = "536870912";
  EXPECT_EQ(quota_with(core::memory_quota, unified, "0::/a/b\n", files), 536870912);
}

TEST(Memory, ComesFromTheMemoryControllerOfVersionOne) {
  const std::string mounts =
      hybrid + "34 30 0:30 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n";
  const Files files{{"memory/memory.limit_in_bytes", "9223372036854771712"},
                    {"memory/job/memory.limit_in_bytes", "1073741824"},
                    {"memory/other/memory.limit_in_bytes", "4096"}};
  EXPECT_EQ(quota_with(core::memory_quota, mounts, "5:memory:/job\n4:cpu,cpuacct:/other\n", files),
            1073741824);
}

TEST(Quota, IsRoundedUpToWholeProcessors) {
  const std::map<std::string, std::uint64_t> table{
      {"200000 100000", 2},      {"150000 100000", 2},
      {"200001 100000", 3},      {"1000 100000", 1},
      {"1000000 250000", 4},     {"17592186044415 1000", 17592186045},
      {"max 100000", unlimited}, {"100000 0", unlimited},
      {"100000", unlimited},     {"", unlimited}};
  for (const auto& [text, threads] : table) {
    EXPECT_EQ(threads_with(unified, "0::/\n", {{"cpu.max", text}}), threads) << text;
  }
}

TEST(Quota, IsTheTightestOfTheGroupAndItsAncestors) {
  const auto nested = [](const char* outer, const char* middle, const char* inner) {
    return threads_with(unified, "0::/a/b:c/d\n",
                        {{"a/cpu.max", outer},
                         {"a/b:c/cpu.max", middle},
                         {"a/b:c/d/cpu.max", inner},
                         {"a/b:c/d/child/cpu.max", "1000 1000"},
                         {"a/sibling/cpu.max", "1000 1000"}});
  };
  EXPECT_EQ(nested("3000 1000", "max 1000", "8000 1000"), 3);
  EXPECT_EQ(nested("max 1000", "8000 2000", "max 1000"), 4);
  EXPECT_EQ(nested("8000 1000", "6000 1000", "5000 1000"), 5);
}

TEST(Quota, ComesFromTheCpuControllerOfVersionOne) {
  const std::string groups = "5:cpuset:/other\n4:cpu,cpuacct:/pod/job\n0::/other\n";
  Files files{{"cpu,cpuacct/other/cpu.cfs_quota_us", "1000"},
              {"cpu,cpuacct/other/cpu.cfs_period_us", "1000"},
              {"cpu,cpuacct/pod/cpu.cfs_quota_us", "-1"},
              {"cpu,cpuacct/pod/cpu.cfs_period_us", "100000"},
              {"cpu,cpuacct/pod/job/cpu.cfs_quota_us", "-1"},
              {"cpu,cpuacct/pod/job/cpu.cfs_period_us", "50000"}};
  EXPECT_EQ(threads_with(hybrid, groups, files), unlimited);
  files["cpu,cpuacct/pod/cpu.cfs_quota_us"] = "550000";
  EXPECT_EQ(threads_with(hybrid, groups, files), 6);
  files["cpu,cpuacct/pod/job/cpu.cfs_quota_us"] = "125000";
  EXPECT_EQ(threads_with(hybrid, groups, files), 3);
}

TEST(Quota, IsFoundWhereAContainerMountsOnlyItsOwnGroup) {
  const std::string mounts =
      "40 30 0:29 /docker/a\\134x2db /sys/fs/cgroup/my\\040cpu ro - cgroup cgroup rw,cpu\n";
  const Files files{{"my cpu/cpu.cfs_quota_us", "400000"},
                    {"my cpu/cpu.cfs_period_us", "100000"},
                    {"my cpu/job/cpu.cfs_quota_us", "200000"},
                    {"my cpu/job/cpu.cfs_period_us", "100000"}};
  EXPECT_EQ(threads_with(mounts, "1:cpu:/docker/a\\x2db\n", files), 4);
  EXPECT_EQ(threads_with(mounts, "1:cpu:/docker/a\\x2db/job\n", files), 2);
  EXPECT_EQ(threads_with(mounts, "1:cpu:/docker/a\\x2dbc\n", files), unlimited);
}

TEST(Quota, IsAbsentWhereTheGroupCannotBeSeen) {
  const Files files{{"cpu.max", "1000 1000"}};
  EXPECT_EQ(threads_with(unified, "0::/../outside\n", files), unlimited);
  EXPECT_EQ(threads_with(unified, "", files), unlimited);
  EXPECT_EQ(threads_with("", "0::/\n", files), unlimited);
  EXPECT_EQ(core::processor_quota(TemporaryFolder().path()), unlimited);
}

/// No other test here may start a runtime, since oneTBB reads the affinity once.
TEST(Affinity, OfOneProcessorStartsNoThread) {
  cpu_set_t processors;
  CPU_ZERO(&processors);
  CPU_SET(sched_getcpu(), &processors);
  ASSERT_EQ(sched_setaffinity(0, sizeof(processors), &processors), 0);

  Config config;
  config.backends = {{.name = "cpu"}};
  const Model model = Runtime(config).build([](Graph graph) {
    graph.add_output("y", graph.add("exp", {graph.add_input("x", Type(DType::float32))}));
  });
  model.run({{"x", Tensor::zeros(DType::float32, {1024, 1024})}});
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")), 1);
}

}  // namespace
}  // namespace opdock::test
