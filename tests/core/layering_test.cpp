#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "core_fixture.hpp"

namespace opdock::test {
namespace {

// Any op's name between double quotes counts, even in a comment, so no literal can be missed.
TEST(Layering, TheCoreNamesNoOp) {
  // These are also a key of mappings and the name of a family.
  const std::set<std::string> shared_words{"expand", "broadcast"};
  const std::vector<OpInfo> ops = Runtime().ops(true);
  ASSERT_FALSE(ops.empty());
  for (const auto& file : std::filesystem::recursive_directory_iterator(OPDOCK_CORE_SOURCES)) {
    if (!file.is_regular_file()) {
      continue;
    }
    std::ifstream stream(file.path());
    std::string source;
    std::getline(stream, source, '\0');
    for (const OpInfo& op : ops) {
      std::vector<std::string> names = op.aliases;
      names.push_back(op.name);
      for (const std::string& name : names) {
        EXPECT_TRUE(shared_words.contains(name) ||
                    source.find('"' + name + '"') == std::string::npos)
            << file.path() << " names the op " << name;
      }
    }
  }
}

}  // namespace
}  // namespace opdock::test
