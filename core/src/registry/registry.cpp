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
    const PluginInfo& plugin = found->second.plugin->last_attempt()->info;
    fail(ErrorCode::config, kind_, " '", name, "' is in the plugin ", plugin.path.native(),
         ", which did not load: ", plugin.error);
  }
  fail(ErrorCode::unsupported, "there is no ", kind_, " '", name, "'",
       suggestion(name, names_and_aliases()));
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
void Catalog<T>::add(const Plugin& plugin, const ManifestEntry& entry, bool preferred) {
  const auto claim = [&](const std::string& name) {
    const auto [found, is_new] = claims_.try_emplace(name, &plugin, entry.names.data(), preferred);
    const Plugin& earlier = *found->second.plugin;
    require(is_new ||
                (found->second.preferred && earlier.manifest().plugin != plugin.manifest().plugin),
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

template class Catalog<Op>;
template class Catalog<Adapter>;
template class Catalog<Importer>;
template class Catalog<Pass>;
template class Catalog<Backend>;

Registry::Registry(const Config& config)
    : plugins_(find_plugins(config)), preference_(config.prefer, plugins_) {
  std::multimap<std::size_t, std::pair<const Plugin&, const ManifestEntry&>> ranked;
  for (const Plugin& plugin : plugins_) {
    for (const ManifestEntry& entry : plugin.manifest().entries) {
      ranked.insert({preference_.rank(plugin.manifest().plugin, entry), {plugin, entry}});
    }
  }
  for (const auto& [rank, provided] : ranked) {
    add(provided.first, provided.second, preference_.is_listed(rank));
  }
}

void Registry::add(const Plugin& plugin, const ManifestEntry& entry, bool preferred) {
  ops.add(plugin, entry, preferred);
  adapters.add(plugin, entry, preferred);
  importers.add(plugin, entry, preferred);
  passes.add(plugin, entry, preferred);
  backends.add(plugin, entry, preferred);
  if (entry.kind == "role" && &ops.provider(entry.names.back()) == &plugin) {
    roles_.try_emplace(entry.names.front(), entry.names.back());
  }
}

const Op& Registry::op_for(const std::string& key) const {
  const auto found = roles_.find(key);
  require(found != roles_.end(), ErrorCode::config, "no plugin has an op for role ", key,
          "; the built-in plugins do");
  return ops.at(found->second);
}

std::vector<PluginInfo> Registry::failed_plugins() const {
  std::vector<PluginInfo> failed;
  for (const Plugin& plugin : plugins_) {
    if (const opdock_registrar* last = plugin.last_attempt();
        last != nullptr && !last->info.error.empty()) {
      failed.push_back(last->info);
    }
  }
  return failed;
}

void Registry::report_failures_to(const Plugin::FailureHandler& handler) {
  for (Plugin& plugin : plugins_) {
    plugin.report_failures_to(handler);
  }
}

std::string Registry::plugin_failures() const {
  std::string text;
  for (const PluginInfo& plugin : failed_plugins()) {
    text += message("\nThe plugin ", plugin.path.native(), " did not load: ", plugin.error);
  }
  return text;
}

}  // namespace opdock::core
