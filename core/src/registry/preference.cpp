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
  const auto found = std::ranges::find(prefer_, plugin);
  return found != prefer_.end() ? found - prefer_.begin() : prefer_.size() + 1;
}

std::size_t Preference::rank(const std::string& plugin, const ManifestEntry& entry) const {
  for (const YamlNode& former : moved_.entries()) {
    if (entry.kind == "op" &&
        std::ranges::count(former[plugin].items(), entry.names.front(), &YamlNode::text) > 0) {
      const std::size_t own =
          moved_[plugin] ? std::max(rank(plugin), prefer_.size()) : rank(plugin);
      return std::min(rank(former.key()), own);
    }
  }
  return rank(plugin);
}

}  // namespace opdock::core
