#include "plugin_search.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/folders.hpp"

namespace opdock::core {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> plugin_folders(const Config& config) {
  std::vector<fs::path> folders;
  if (const fs::path own = library_folder() / "opdock" / "plugins";
      config.builtins && fs::is_directory(own)) {
    folders.push_back(own);
  }
  for (const fs::path& folder : config.plugin_dirs) {
    require(fs::is_directory(folder), "the plugin folder ", folder.native(),
            fs::exists(folder) ? " is not a folder" : " does not exist");
    folders.push_back(folder);
  }
  // As in PATH, a missing folder is skipped. An empty entry does not mean the working directory.
  const std::string variable = text_of(secure_getenv("OPDOCK_PLUGIN_PATH"));
  for (std::size_t start = 0; start < variable.size();) {
    const std::size_t end = std::min(variable.find(':', start), variable.size());
    if (const fs::path folder = variable.substr(start, end - start); fs::is_directory(folder)) {
      folders.push_back(folder);
    }
    start = end + 1;
  }
  return folders;
}

std::vector<fs::path> plugin_files(const Config& config) {
  std::vector<fs::path> files;
  for (const fs::path& folder : plugin_folders(config)) {
    std::ranges::move(files_in(folder, {".so"}), std::back_inserter(files));
  }
  for (const fs::path& file : config.plugin_files) {
    require(fs::is_regular_file(file), "the plugin ", file.native(),
            fs::exists(file) ? " is not a file" : " does not exist");
    files.push_back(file);
  }
  return files;
}

}  // namespace

std::deque<Plugin> find_plugins(const Config& config) {
  const fs::path install = library_folder() / "opdock";
  NameMap<Manifest> manifests = read_manifests(install / "plugins.manifest");
  std::deque<Plugin> plugins;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const fs::path& file : plugin_files(config)) {
    struct stat status{};
    if (stat(file.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second) {
      const bool is_builtin = file.parent_path() == install / "plugins";
      plugins.emplace_back(fs::absolute(file), is_builtin
                                                   ? std::exchange(manifests[build_id_of(file)], {})
                                                   : Manifest());
    }
  }
  return plugins;
}

}  // namespace opdock::core
