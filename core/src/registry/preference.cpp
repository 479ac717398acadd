#include "preference.hpp"

#include <algorithm>

#include "base/folders.hpp"

namespace opdock::core {

Preference::Preference(std::vector<std::string> prefer, const std::deque<Plugin>& plugins)
    : prefer_(std::move(prefer)) {
  if (prefer_.empty()) {
    return;
  }
  const std::filesystem::path file = library_folder() / "opdock" / "successors.yaml";
  moved_ = YamlNode::parse(read_text_file(file), file).at(0);
  std::vector<std::string> found(plugins.size());
  std::ranges::transform(plugins, found.begin(),
                         [](const Plugin& plugin) { return plugin.manifest().plugin; });
  for (const std::string& name : prefer_) {
    require(moved_[name] || std::ranges::count(found, name) > 0, "`prefer` names plugin '", name,
            "', which is in no plugin folder", suggestion(name, found));
  }
}

std::size_t Preference::rank(const std::string& plugin) const {
  return std::ranges::find(prefer_, plugin) - prefer_.begin();
}

std::size_t Preference::rank(const std::string& plugin, const ManifestEntry& entry) const {
  const auto stands_for_it = [&](const std::string& name) {
    return name == plugin ||
           (entry.kind == "op" && std::ranges::count(moved_[name][plugin].items(),
                                                     entry.names.front(), &YamlNode::text) > 0);
  };
  return std::ranges::find_if(prefer_, stands_for_it) - prefer_.begin();
}

}  // namespace opdock::core
