// The config's `prefer`: which plugin wins when two provide one name.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "plugin.hpp"
#include "yaml_node.hpp"

namespace opdock::core {

class Preference {
 public:
  /// Fails if a name is neither one of these plugins nor that of a released built-in one.
  Preference(std::vector<std::string> prefer, const std::deque<Plugin>& plugins);

  /// The position in `prefer`. The lowest wins, and a plugin that is not listed comes last.
  std::size_t rank(const std::string& plugin) const;
  /// The same for one name. An op that has moved keeps the rank of the plugin that it was released
  /// in. If only a released plugin that has since gained it is listed, it follows all listed ones.
  std::size_t rank(const std::string& plugin, const ManifestEntry& entry) const;
  bool is_listed(std::size_t rank) const { return rank <= prefer_.size(); }

 private:
  std::vector<std::string> prefer_;
  /// lib/opdock/successors.yaml.
  YamlNode moved_;
};

}  // namespace opdock::core
