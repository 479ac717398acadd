// opdock plugins
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "printing/json.hpp"
#include "printing/terminal.hpp"
#include "setup/startup.hpp"
#include "verbs.hpp"

namespace opdock::cli {
namespace {

/// Starts the backends with their defaults, in one runtime if it can.
std::vector<BackendInfo> tried_with_defaults(std::span<const BackendChoice> choices,
                                             Config config) {
  if (choices.empty()) {
    return {};
  }
  config.backends.assign(choices.begin(), choices.end());
  try {
    return Runtime(config).backends();
  } catch (const Error& error) {  // One of them has a setting with no default.
    if (choices.size() == 1) {
      return {{choices.front().name, error.what()}};
    }
  }
  std::vector<BackendInfo> tried = tried_with_defaults(choices.first(choices.size() - 1), config);
  tried.push_back(tried_with_defaults(choices.last(1), config).front());
  return tried;
}

/// The backends that plugins provide and the config leaves out.
std::vector<BackendInfo> other_backends(const Runtime& runtime, const Config& config) {
  std::vector<BackendChoice> others;
  for (const PluginInfo& plugin : runtime.plugins()) {
    for (const std::string& name : plugin.backends) {
      if (std::ranges::count(runtime.backends(), name, &BackendInfo::name) == 0) {
        others.push_back({.name = name, .optional = true});
      }
    }
  }
  return tried_with_defaults(others, config);
}

Json backends_json(const std::vector<BackendInfo>& backends) {
  Json list = Json::array();
  for (const BackendInfo& backend : backends) {
    list.push_back({{"name", backend.name}, {"error", text_or_null(backend.error)}});
  }
  return list;
}

void print_backends(const char* title, const std::vector<BackendInfo>& backends,
                    const std::string& state) {
  std::vector<Row> rows;
  rows.reserve(backends.size());
  for (const BackendInfo& backend : backends) {
    rows.push_back(
        {backend.name, backend.error.empty() ? state : "not " + state + ": " + backend.error});
  }
  print_section(title, rows);
}

Json plugins_json(const Runtime& runtime, const std::vector<BackendInfo>& others) {
  Json plugin_list = Json::array();
  for (const PluginInfo& plugin : runtime.plugins()) {
    plugin_list.push_back({{"name", text_or_null(plugin.name)},
                           {"version", text_or_null(plugin.version)},
                           {"path", plugin.path.native()},
                           {"error", text_or_null(plugin.error)},
                           {"ops", plugin.ops},
                           {"adapters", plugin.adapters},
                           {"importers", plugin.importers},
                           {"passes", plugin.passes},
                           {"backends", plugin.backends}});
  }
  return {{"plugins", std::move(plugin_list)},
          {"backends", backends_json(runtime.backends())},
          {"other_backends", backends_json(others)}};
}

/// Adds a list to a table, on as many rows as it needs.
void add_wrapped(std::vector<Row>& rows, const char* label, const std::vector<std::string>& names) {
  constexpr std::size_t width = 80;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (index == 0 || rows.back().back().size() + names[index].size() > width) {
      rows.push_back({index == 0 ? label : "", ""});
    }
    rows.back().back() += names[index] + (index + 1 < names.size() ? ", " : "");
  }
}

void describe_plugin(const PluginInfo& plugin) {
  std::vector<Row> rows{{"file", plugin.path.native()}};
  if (!plugin.error.empty()) {
    rows.push_back({"failed", plugin.error});
  }
  add_wrapped(rows, "ops", plugin.ops);
  add_wrapped(rows, "adapters", plugin.adapters);
  add_wrapped(rows, "importers", plugin.importers);
  add_wrapped(rows, "passes", plugin.passes);
  add_wrapped(rows, "backends", plugin.backends);
  print_section(
      plugin.name.empty() ? plugin.path.filename().native() : plugin.name + " " + plugin.version,
      rows);
}

}  // namespace

void plugins(const CommonArguments& common) {
  const Config config = make_config(common);
  const Runtime runtime(config);
  const std::vector<BackendInfo> others = other_backends(runtime, config);
  if (common.json) {
    print_json(plugins_json(runtime, others));
    return;
  }
  for (const PluginInfo& plugin : runtime.plugins()) {
    describe_plugin(plugin);
  }
  print_backends("Backends, in order of preference", runtime.backends(), "in use");
  print_backends("Other backends", others, "available");
}

}  // namespace opdock::cli
