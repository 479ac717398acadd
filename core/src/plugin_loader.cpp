#include "plugin_loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>
#include <mutex>
#include <set>

namespace opdock::core {
namespace {

namespace fs = std::filesystem;

constexpr const char* entry_symbol = "opdock_plugin_entry";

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

/// The library is never unloaded: tensors and threads may outlive the runtime and need its code.
const opdock_plugin* open_plugin(const fs::path& path) {
  namespace mode = boost::dll::load_mode;
  boost::dll::shared_library library;
  boost::system::error_code error;
  library.load(path.native(), error,
               mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE));
  if (error) {
    const std::string reason = text_of(dlerror());
    fail("it cannot be loaded as a shared library: ", reason.empty() ? error.message() : reason);
  }
  require(library.has(entry_symbol), "it is no opdock plugin: the symbol ", entry_symbol,
          " is missing");
  return library.get<const opdock_plugin*()>(entry_symbol)();
}

void initialize_plugin(const fs::path& path, opdock_registrar& registrar) {
  const opdock_plugin plugin = read_struct(open_plugin(path));
  require(plugin.abi_version == OPDOCK_ABI_VERSION, "it was built for ABI version ",
          plugin.abi_version, ", but this opdock has version ", OPDOCK_ABI_VERSION,
          "; rebuild it with this SDK");
  require(plugin.name != nullptr && plugin.initialize != nullptr,
          "its opdock_plugin lacks `name` or `initialize`");
  registrar.info.name = plugin.name;
  registrar.info.version = text_of(plugin.version);
  check_plugin(plugin.initialize(detail::core_host_table(), &registrar));
}

opdock_registrar load_plugin(const fs::path& path) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  opdock_registrar registrar;
  registrar.info.path = path;
  std::string error;
  try {
    initialize_plugin(path, registrar);
    return registrar;
  } catch (const std::exception& thrown) {
    error = thrown.what();
  } catch (...) {
    error = "its entry point threw an exception of unknown type";
  }
  opdock_registrar failed;
  failed.info.name = registrar.info.name;
  failed.info.version = registrar.info.version;
  failed.info.path = path;
  failed.info.error = error.empty() ? "it failed with no message" : error;
  return failed;
}

}  // namespace

const fs::path& library_folder() {
  static const fs::path folder =
      fs::canonical(boost::dll::this_line_location().native()).parent_path();
  return folder;
}

std::vector<fs::path> files_in(const fs::path& folder, const std::vector<std::string>& extensions) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    const bool wanted =
        std::any_of(extensions.begin(), extensions.end(), [&](const std::string& extension) {
          return equal_ignoring_case(path.extension().native(), extension);
        });
    if (wanted && !path.filename().native().starts_with('.') && !entry.is_directory()) {
      files.push_back(path);
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::vector<PluginInfo> load_plugins(const Config& config, Registry& registry) {
  std::vector<opdock_registrar> plugins;
  std::vector<PluginInfo> infos;
  std::vector<std::string> names;
  std::set<fs::path> seen;
  for (const fs::path& file : plugin_files(config)) {
    if (seen.insert(fs::weakly_canonical(file)).second) {
      infos.push_back(plugins.emplace_back(load_plugin(fs::absolute(file))).info);
      names.push_back(infos.back().name);
    }
  }
  const std::vector<std::string>& prefer = config.prefer;
  for (auto name = prefer.begin(); name != prefer.end(); ++name) {
    require(std::find(names.begin(), names.end(), *name) != names.end(), "`prefer` names plugin '",
            *name, "', which is in no plugin folder", suggestion(*name, names));
    for (const opdock_registrar& plugin : plugins) {
      if (plugin.info.name == *name && std::find(prefer.begin(), name, *name) == name) {
        registry.add(plugin, true);
      }
    }
  }
  for (const opdock_registrar& plugin : plugins) {
    if (std::find(prefer.begin(), prefer.end(), plugin.info.name) == prefer.end()) {
      registry.add(plugin, false);
    }
  }
  return infos;
}

}  // namespace opdock::core
