// A full disk, a kill in the middle of a write, and a standard output that takes nothing.
#include <csignal>

#include "program.hpp"

namespace opdock::test {
namespace {

class FailedWrites : public Program {
 protected:
  /// The script runs opdock as "$@".
  static Outcome in_shell(const std::string& script, const Arguments& arguments) {
    return spawn("/bin/sh", with({"-c", script, "sh", OPDOCK_PROGRAM}, arguments));
  }

  /// Each writes more than 512 bytes to the file that it names last.
  static std::vector<Arguments> writers() {
    const std::filesystem::path folder = source_folder() / "examples/digits";
    const std::string digits = folder / "digits.onnx";
    write_npz("long.npz", {{"x", noise({1000}, 1)}});
    return {{"run", fixture("any.onnx"), "--input", "long.npz", "--output", "results.npz"},
            {"bench", digits, "--runs", "1", "--trace", "trace.json"},
            {"inspect", digits, "--backend", "reference", "--no-optimize", "--draw", "graph.dot"},
            {"finetune", digits, "--data", folder / "shifted_held_out.npz", "--loss", "mcxent",
             "--train", "*", "--json", "--output", "tuned.safetensors"}};
  }
};

// A limit on the size of files stands in for a full disk.
TEST_F(FailedWrites, AFullDiskOrAKillLeavesThePreviousFileWhole) {
  for (const Arguments& writer : writers()) {
    const std::string& file = writer.back();
    printed(writer);
    const std::string before = read_file(file);
    const std::vector<std::string> entries = entries_here();

    const Outcome full = in_shell("ulimit -f 1; exec \"$@\" > /dev/null", writer);
    EXPECT_EQ(full.status, 1) << file;
    EXPECT_THAT(full.err, HasSubstr(file + ": cannot write: File too large"));
    EXPECT_EQ(read_file(file), before);
    EXPECT_EQ(entries_here(), entries);

    for (int kills = 0; kills < 2; ++kills) {
      const Outcome killed =
          in_shell("ulimit -f 1; export ODDITY='kills at the size limit'; exec \"$@\" > /dev/null",
                   with(writer, {"--plugin", mock_plugin("odd_plugin")}));
      EXPECT_EQ(killed.status, -SIGKILL) << file;
    }
    EXPECT_EQ(read_file(file), before);
    // Only a file system without O_TMPFILE is left with this one.
    std::filesystem::remove(".opdock-0.partial");
    EXPECT_EQ(entries_here(), entries);
  }
}

TEST_F(FailedWrites, NewPluginLeavesNothing) {
  const Outcome outcome = in_shell("ulimit -f 1; exec \"$@\"", {"new-plugin", "mine"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write"));
  EXPECT_THAT(entries_here(), testing::ElementsAre("stderr", "stdout"));
}

TEST_F(FailedWrites, AStandardOutputThatIsClosedOrFullIsAFailure) {
  // The last is a pipe whose only reader has gone.
  for (const char* script : {"exec \"$@\" >&-", "exec \"$@\" > /dev/full",
                             "mkfifo pipe; exec 3<> pipe 4> pipe 3<&-; exec \"$@\" >&4"}) {
    const Outcome outcome = in_shell(script, {"ops", "relu"});
    EXPECT_EQ(outcome.status, 1) << script;
    EXPECT_EQ(outcome.err, "opdock: cannot write to standard output\n");
  }
}

}  // namespace
}  // namespace opdock::test
