// opdock new-plugin
#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>
#include <utility>

#include "files/output_file.hpp"
#include "printing/json.hpp"
#include "printing/terminal.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

using Replacements = std::array<std::pair<std::string_view, std::string>, 3>;

void check_plugin_name(const std::string& name, const CommonArguments& common) {
  constexpr std::size_t longest = 64;
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  require(!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_allowed) &&
              std::isalpha(name.front()) != 0,
          "'", name, "' cannot name a plugin: start with a letter, and use at most ", longest,
          " letters, digits, _ and -");
  const std::filesystem::file_status status = std::filesystem::symlink_status(name);
  require(!exists(status) || (is_directory(status) && std::filesystem::is_empty(name)), name,
          ": it exists already, and is left alone");
  const Runtime runtime(make_config(common));
  for (const PluginInfo& plugin : runtime.plugins()) {
    require(plugin.name != name, "'", name, "' is the name of the plugin ", plugin.path.native(),
            ": choose another");
  }
}

/// "my-op" gives "MyOp", as TensorFlow names its ops.
std::string camel_case(const std::string& name) {
  std::string joined_words;
  bool starts_word = true;
  for (const char letter : name) {
    const bool is_break = std::isalnum(letter) == 0;
    if (!is_break) {
      joined_words += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    }
    starts_word = is_break;
  }
  return joined_words;
}

/// Within CMake's brackets nothing is expanded.
std::string cmake_literal(const std::string& text) {
  std::string level;
  while (message(text, "]").find(message("]", level, "]")) != std::string::npos) {
    level += '=';
  }
  return message("[", level, "[", text, "]", level, "]");
}

/// In one pass, so that what is put in stays as it is.
std::string filled_in(std::string_view text, const Replacements& replacements) {
  std::string result;
  while (!text.empty()) {
    const auto* found = std::ranges::find_if(
        replacements, [&](const auto& entry) { return text.starts_with(entry.first); });
    const bool is_found = found != replacements.end();
    result += is_found ? std::string_view(found->second) : text.substr(0, 1);
    text.remove_prefix(is_found ? found->first.size() : 1);
  }
  return result;
}

void copy_template(const std::filesystem::path& folder, const std::string& name) {
  std::error_code error;
  const std::filesystem::path prefix =
      std::filesystem::canonical("/proc/self/exe", error).parent_path().parent_path();
  require(!error, ErrorCode::internal,
          "cannot find the template, since /proc is not mounted: ", error.message());
  const Replacements replacements{{{"my_plugin", name},
                                   {"MyPlugin", camel_case(name)},
                                   {"[[/usr/local]]", cmake_literal(prefix)}}};
  for (const char* file : {"CMakeLists.txt", "README.md", "example.pbtxt", "plugin.cpp"}) {
    const std::filesystem::path source = prefix / "share/opdock/sdk/template" / file;
    const std::ifstream stream(source, std::ios::binary);
    require(stream.is_open(), ErrorCode::internal, source.native(),
            ": this part of the install cannot be read");
    OutputFile output(folder / file);
    output.write(filled_in((std::ostringstream() << stream.rdbuf()).str(), replacements));
    output.commit();
  }
}

void write_project(const std::string& name) {
  const std::filesystem::path partial = message(".opdock-project-", name, ".partial");
  std::error_code error;
  remove_all(partial, error);  // A kill may have left it.
  const bool created = create_directory(partial, error);
  require(created, ErrorCode::internal, name, ": cannot write: ", error.message());
  const auto discard = [](const std::filesystem::path* folder) {
    std::error_code ignored;
    remove_all(*folder, ignored);
  };
  const std::unique_ptr<const std::filesystem::path, decltype(discard)> cleanup(&partial, discard);
  copy_template(partial, name);
  std::filesystem::rename(partial, name, error);
  require(!error, ErrorCode::internal, name, ": cannot write: ", error.message());
}

}  // namespace

void new_plugin(const CommonArguments& common, const std::string& name) {
  check_plugin_name(name, common);
  write_project(name);
  if (common.json) {
    print_json({{"folder", std::filesystem::absolute(name).native()}});
  } else {
    print_line(message("Wrote ", name, ", whose op is in plugin.cpp. To build and test it:"));
    print_line(message("cd ", name, " && cmake -B build && cmake --build build && ",
                       "ctest --test-dir build"),
               2);
  }
}

}  // namespace opdock::cli
