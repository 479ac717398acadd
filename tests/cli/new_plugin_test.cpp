// opdock new-plugin
#include "program.hpp"

namespace opdock::test {
namespace {

using NewPlugin = Program;

TEST_F(NewPlugin, ANameIsUsedOrRefusedBeforeAnythingIsWritten) {
  for (const char* name : {"", "3d", "a b", "../up", "a/b", "a;b", "naïve", "passes", "ops_nn"}) {
    EXPECT_THAT(refusal({"new-plugin", name}), HasSubstr(message("'", name, "'")));
  }
  EXPECT_THAT(entries_here(), testing::ElementsAre("stderr", "stdout"));
  for (const auto& [name, in_tensorflow] : {std::pair("my-op", "MyOp"),
                                            {"My_Op2", "MyOp2"},
                                            {"class", "Class"},
                                            {"MyPlugin_my_plugin", "MyPluginMyPlugin"}}) {
    printed({"new-plugin", name});
    const std::string source = read_file(std::filesystem::path(name) / "plugin.cpp");
    EXPECT_THAT(source, HasSubstr(message("\"", name, ".scaled_square\"")));
    EXPECT_THAT(source, HasSubstr(message("\"", in_tensorflow, "ScaledSquare\"")));
    EXPECT_LT(std::ranges::count(source, '\n'), 30);
  }
}

TEST_F(NewPlugin, OnlyAnEmptyFolderIsTakenOver) {
  std::filesystem::create_directory("mine");
  EXPECT_TRUE(std::filesystem::equivalent(json({"new-plugin", "mine"})["folder"].get<std::string>(),
                                          "mine"));
  write_file("mine/plugin.cpp", "edited");
  write_file("file", "kept");
  std::filesystem::create_symlink("nowhere", "link");
  for (const char* name : {"mine", "file", "link"}) {
    EXPECT_THAT(refusal({"new-plugin", name}), HasSubstr("exists already"));
  }
  EXPECT_EQ(read_file("mine/plugin.cpp"), "edited");
  EXPECT_THAT(entries_here(), testing::ElementsAre("file", "link", "mine", "stderr", "stdout"));
}

using NewPluginProject = Program;

TEST_F(NewPluginProject, BuildsAndPassesItsTestsWithNoOption) {
  const std::filesystem::path prefix = std::filesystem::absolute("a \"b\" ${c} ]] my_plugin]=");
  std::filesystem::create_directories(prefix / "bin");
  std::filesystem::copy_file(OPDOCK_PROGRAM, prefix / "bin/opdock");
  for (const char* part : {"lib", "share"}) {
    std::filesystem::create_directory_symlink(prefix_folder() / part, prefix / part);
  }
  // CMake reserves this name for a target of its own.
  ASSERT_EQ(spawn(prefix / "bin/opdock", {"new-plugin", "test"}).status, 0);
  for (const auto& [program, arguments] :
       {std::pair(CMAKE_PROGRAM, Arguments{"-S", "test", "-B", "test/build"}),
        {CMAKE_PROGRAM, {"--build", "test/build"}},
        {CTEST_PROGRAM, {"--test-dir", "test/build", "--no-tests=error", "--output-on-failure"}}}) {
    const Outcome outcome = spawn(program, arguments);
    ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }
  EXPECT_THAT(printed({"ops", "--plugin", "test/build/test.so"}), HasSubstr("test.scaled_square"));
}

}  // namespace
}  // namespace opdock::test
