#include "plugin.hpp"

#include <dlfcn.h>

#include <boost/dll/shared_library.hpp>
#include <mutex>

#include "base/run_budget.hpp"

namespace opdock::core {
namespace {

namespace fs = std::filesystem;

constexpr const char* entry_symbol = "opdock_plugin_entry";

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
  check_plugin(plugin.initialize(&detail::host(), &registrar));
}

opdock_registrar load_plugin(const fs::path& path, const Manifest& expected) {
  opdock_registrar registrar;
  registrar.info.path = path;
  std::string error;
  try {
    // What it registers belongs to the runtime, and not to the run that first needs it.
    const RunBudget::Scope unlimited(nullptr);
    initialize_plugin(path, registrar);
    require(expected.plugin.empty() || expected.entries == manifest_of(registrar).entries,
            "it does not match plugins.manifest; opdock may have been reinstalled while this "
            "program was running");
    return registrar;
  } catch (const std::exception& thrown) {
    error = thrown.what();
  } catch (...) {
    error = "its entry point threw an exception of unknown type";
  }
  opdock_registrar failed;
  failed.info.name = registrar.info.name.empty() ? expected.plugin : registrar.info.name;
  failed.info.version = registrar.info.version;
  failed.info.path = path;
  failed.info.error = error.empty() ? "it failed with no message" : error;
  return failed;
}

}  // namespace

Plugin::Plugin(fs::path path, Manifest known)
    : path_(std::move(path)), manifest_(std::move(known)) {
  if (!is_in_manifest_) {
    manifest_ = manifest_of(open());
  }
}

const opdock_registrar& Plugin::open() const {
  static std::mutex one_at_a_time;
  const auto is_due = [&] {
    const opdock_registrar* last = last_attempt_;
    return last == nullptr || (is_in_manifest_ && !last->info.error.empty());
  };
  if (!is_due()) {
    return *last_attempt_;
  }
  std::unique_lock lock(one_at_a_time);
  if (!is_due()) {
    return *last_attempt_;
  }
  opdock_registrar attempt = load_plugin(path_, manifest_);
  const auto [entry, is_new] =
      attempts_.try_emplace(std::string(attempt.info.error), std::move(attempt));
  const opdock_registrar& result = entry->second;
  last_attempt_ = &result;
  lock.unlock();
  if (is_new && !result.info.error.empty() && on_failure_) {
    on_failure_(result.info);
  }
  return result;
}

void Plugin::report_failures_to(FailureHandler handler) {
  on_failure_ = std::move(handler);
  if (const opdock_registrar* last = last_attempt_; last != nullptr && !last->info.error.empty()) {
    on_failure_(last->info);
  }
}

}  // namespace opdock::core
