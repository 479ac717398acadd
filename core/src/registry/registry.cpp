#include "registry.hpp"

#include <algorithm>
#include <map>

#include "plugin_search.hpp"

namespace opdock::core {

template <class T>
const T* Catalog<T>::find(std::string_view name) const {
  const auto found = claims_.find(name);
  if (found == claims_.end()) {
    return nullptr;
  }
  const Claim& claim = found->second;
  if (claim.item == nullptr) {
    const Shared<T>& items = claim.plugin->open().*items_;
    const auto item = std::ranges::find(items, *claim.name, &T::name);
    claim.item = item != items.end() ? item->get() : nullptr;
  }
  return claim.item;
}

template <class T>
const T& Catalog<T>::at(std::string_view name) const {
  if (const T* item = find(name)) {
    return *item;
  }
  if (const auto found = claims_.find(name); found != claims_.end()) {
    const PluginInfo& plugin = found->second.plugin->open().info;
    fail(kind_, " '", name, "' is in the plugin ", plugin.path.native(),
         ", which did not load: ", plugin.error);
  }
  fail("there is no ", kind_, " '", name, "'", suggestion(name, names_and_aliases()));
}

template <class T>
std::vector<const T*> Catalog<T>::all() const {
  std::vector<const T*> items;
  for (const std::string& name : names_) {
    if (const T* item = find(name)) {
      items.push_back(item);
    }
  }
  return items;
}

template <class T>
std::vector<std::string> Catalog<T>::names_and_aliases() const {
  std::vector<std::string> sorted;
  sorted.reserve(claims_.size());
  for (const auto& [name, claim] : claims_) {
    sorted.push_back(name);
  }
  std::ranges::sort(sorted);
  return sorted;
}

template <class T>
void Catalog<T>::add(const Plugin& plugin, bool preferred) {
  for (const ManifestEntry& entry : plugin.manifest().entries) {
    const auto claim = [&](const std::string& name) {
      const auto [found, is_new] =
          claims_.try_emplace(name, &plugin, entry.names.data(), preferred);
      const Plugin& earlier = *found->second.plugin;
      require(is_new || (found->second.preferred &&
                         earlier.manifest().plugin != plugin.manifest().plugin),
              "duplicate ", kind_, " '", name, "': plugins '", earlier.manifest().plugin, "' (",
              earlier.path().native(), ") and '", plugin.manifest().plugin, "' (",
              plugin.path().native(),
              ") both provide it. Remove one, or name the winner under `prefer` in the config");
      return is_new;
    };
    if (entry.kind == kind_ && claim(entry.names.front())) {
      names_.push_back(entry.names.front());
      std::for_each(entry.names.begin() + 1, entry.names.end(), claim);
    }
  }
}

template class Catalog<Op>;
template class Catalog<Adapter>;
template class Catalog<Importer>;
template class Catalog<Pass>;
template class Catalog<Backend>;

Registry::Registry(const Config& config)
    : plugins_(find_plugins(config)), preferred_(preferred_plugins(config, plugins_)) {
  std::multimap<std::size_t, const Plugin*> ranked;
  for (const Plugin& plugin : plugins_) {
    ranked.emplace(preference_of(plugin.manifest().plugin), &plugin);
  }
  for (const auto& [rank, plugin] : ranked) {
    add(*plugin, rank < preferred_.size());
  }
}

std::size_t Registry::preference_of(const std::string& plugin) const {
  return std::ranges::find(preferred_, plugin) - preferred_.begin();
}

void Registry::add(const Plugin& plugin, bool preferred) {
  ops.add(plugin, preferred);
  adapters.add(plugin, preferred);
  importers.add(plugin, preferred);
  passes.add(plugin, preferred);
  backends.add(plugin, preferred);
  for (const ManifestEntry& entry : plugin.manifest().entries) {
    if (entry.kind == "role" && &ops.provider(entry.names.back()) == &plugin) {
      roles_.try_emplace(entry.names.front(), entry.names.back());
    }
  }
}

const Op& Registry::op_for(const std::string& key) const {
  const auto found = roles_.find(key);
  require(found != roles_.end(), "no plugin has an op for role ", key, "; the built-in plugins do");
  return ops.at(found->second);
}

std::vector<PluginInfo> Registry::failed_plugins() const {
  std::vector<PluginInfo> failed;
  for (const Plugin& plugin : plugins_) {
    if (plugin.is_open() && !plugin.open().info.error.empty()) {
      failed.push_back(plugin.open().info);
    }
  }
  return failed;
}

std::string Registry::plugin_failures() const {
  std::string text;
  for (const PluginInfo& plugin : failed_plugins()) {
    text += message("\nThe plugin ", plugin.path.native(), " did not load: ", plugin.error);
  }
  return text;
}

}  // namespace opdock::core
