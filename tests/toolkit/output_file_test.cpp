#include "files/output_file.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "working_folder.hpp"

namespace opdock::test {
namespace {

using Overwriting = InWorkingFolder;

/// From now on this process finds no file system with O_TMPFILE.
void refuse_unnamed_files() {
  std::array<sock_filter, 6> filter{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{filter.size(), filter.data()};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "cannot install the filter");
}

TEST_F(Overwriting, LeftoversDoNotPileUpWhereFilesNeedNames) {
  const auto die_while_writing = [] {
    refuse_unnamed_files();
    OutputFile file("out");
    file.write("half");
    raise(SIGKILL);
  };
  const auto write_two_at_once = [] {
    refuse_unnamed_files();
    OutputFile first("out");
    OutputFile second("other");
    first.write("first");
    second.write("second");
    first.commit();
    second.commit();
    std::_Exit(0);
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGKILL), "");
  }
  EXPECT_THAT(entries_here(), testing::ElementsAre(".opdock-0.partial"));
  EXPECT_EXIT(write_two_at_once(), testing::ExitedWithCode(0), "");
  EXPECT_THAT(entries_here(), testing::ElementsAre("other", "out"));
  EXPECT_EQ(read_file("out") + read_file("other"), "firstsecond");
}

}  // namespace
}  // namespace opdock::test
