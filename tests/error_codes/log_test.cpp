// What Config::log is told.
#include <sys/resource.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "mock_plugins/mocks.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Log : public testing::Test {
 protected:
  Runtime start(Config config) {
    config.log = [this](LogLevel level, std::string_view text) {
      lines.push_back(message(level == LogLevel::warning ? "warning: " : "info: ", text));
    };
    return Runtime(config);
  }

  std::vector<std::string> lines;
};

TEST_F(Log, IsSilentWhenAllIsWell) {
  start(Config()).load(OPDOCK_SOURCE_DIR "/examples/digits/digits.onnx");
  EXPECT_THAT(lines, IsEmpty());
}

TEST_F(Log, NamesAPluginThatDidNotLoadOnce) {
  start(mock_config({"throwing", "ops"})).plugins();
  EXPECT_THAT(lines, ElementsAre(AllOf(StartsWith("warning: plugin "),
                                       HasSubstr("did not load: no licence was found"))));
}

TEST_F(Log, NamesABuiltInPluginThatFailsOnFirstUse) {
  // No other test of this program may use the plugin of dft, or it would be open already.
  const Runtime runtime = start(Config());
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit no_files{0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &no_files), 0);
  std::vector<ErrorCode> codes;
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      runtime.op("dft");
    } catch (const Error& error) {
      codes.push_back(error.code());
    }
  }
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_THAT(codes, ElementsAre(ErrorCode::config, ErrorCode::config));
  EXPECT_THAT(lines, ElementsAre(AllOf(StartsWith("warning: plugin "), HasSubstr("open files"))));
}

TEST_F(Log, NamesAnOptionalBackendThatDidNotStart) {
  Config config = mock_config({"backends"});
  config.backends = {{.name = "broken", .optional = true}};
  start(config);
  config.backends.push_back({.name = "first"});
  start(config);
  const TemporaryFolder folder;
  start(
      Config::load(folder.write("opdock.yaml", "backends: [{name: abacus, optional: true}, cpu]")));
  EXPECT_THAT(
      lines,
      ElementsAre("warning: the broken backend is not in use, so models will run slowly: "
                  "the mock driver is not installed",
                  "warning: the broken backend is not in use: the mock driver is not installed",
                  "info: the abacus backend is not in use: no plugin provides it"));
}

TEST_F(Log, TakesAPluginsMessages) {
  start(mock_config({"failing"})).factory().op("mock.warning").bind({floats({1}, {1})}).run();
  EXPECT_THAT(lines, ElementsAre("warning: the mock warns"));
}

TEST_F(Log, ACallbackThatThrowsFailsNothing) {
  Config config = mock_config({"throwing", "failing"});
  config.log = [](LogLevel, std::string_view) { throw std::runtime_error("the log is full"); };
  const Tensor x = floats({1}, {1});
  EXPECT_TRUE(matches(Runtime(config).factory().op("mock.warning").bind({x}).run(), x));
}

}  // namespace
}  // namespace opdock::test
