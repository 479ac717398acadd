// Under any limit on the address space, the program finishes or fails.
#include "program.hpp"

namespace opdock::test {
namespace {

using AddressSpace = Program;

TEST_F(AddressSpace, ProductsAndFactorizationsFinishOrSayWhyNot) {
  write_npy("x.npy", noise({300, 300}, 1).cast(DType::float64));
  for (const char* op : {"matmul", "solve"}) {
    const Arguments call{"call", op, "x.npy", "x.npy", "--threads", "2"};
    const std::string expected = printed(call);
    for (const int megabytes : {100, 150, 200, 250, 300, 400, 1000}) {
      // The limit on processor time ends a program that spins.
      const std::string script =
          message("ulimit -t 10; ulimit -v ", megabytes * 1000, "; exec \"$@\"");
      const Outcome outcome = spawn("/bin/sh", with({"-c", script, "sh", OPDOCK_PROGRAM}, call));
      if (outcome.status == 0 || megabytes == 1000) {
        EXPECT_EQ(outcome.out, expected) << megabytes;
      } else {
        EXPECT_EQ(outcome.status, 1) << megabytes;
        EXPECT_THAT(outcome.err, testing::ContainsRegex("out of memory|failed to map"));
      }
    }
  }
}

}  // namespace
}  // namespace opdock::test
