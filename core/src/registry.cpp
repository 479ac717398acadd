#include "registry.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace opdock::core {

bool Op::has_annotation(std::string_view annotation) const {
  return std::ranges::count(annotations, annotation, &NamedProperty::name) > 0;
}

void Op::validate(const PropertySet& properties) const {
  properties.check_complete();
  if (raw.validate != nullptr) {
    check_plugin(raw.validate(raw.state, properties.raw()));
  }
}

std::string_view family_name(std::uint32_t family) {
  // In the order of the OPDOCK_FAMILY bits.
  constexpr std::array names{"transform", "scalar", "accumulation", "index accumulation",
                             "broadcast", "loss",   "gradient",     "shape"};
  return names.at(static_cast<std::size_t>(std::countr_zero(family)));
}

OpInfo Op::info() const {
  OpInfo result{name,  summary, plugin, aliases, inputs, raw.min_outputs, raw.max_outputs,
                specs, {},      number};
  for (std::uint32_t family = 1; family <= OPDOCK_FAMILY_SHAPE; family <<= 1U) {
    if ((raw.families & family) != 0) {
      result.families.emplace_back(family_name(family));
    }
  }
  result.has_kernel = runs();
  result.has_decomposition = raw.decompose != nullptr;
  result.has_gradient = raw.gradient != nullptr;
  result.is_random = kernel && kernel->has(Trait::random);
  return result;
}

template <class T>
std::vector<std::string> Catalog<T>::names() const {
  std::vector<std::string> all_names;
  all_names.reserve(by_name_.size());
  for (const auto& [name, claim] : by_name_) {
    all_names.push_back(name);
  }
  std::sort(all_names.begin(), all_names.end());
  return all_names;
}

template <class T>
void Catalog<T>::add(const Shared<T>& items, const PluginInfo& plugin, bool preferred) {
  for (const std::shared_ptr<const T>& item : items) {
    const auto claim = [&](const std::string& name) {
      const auto [entry, is_new] =
          by_name_.try_emplace(name, Claim{item.get(), plugin.path.string(), preferred});
      const Claim& earlier = entry->second;
      require(is_new || (earlier.preferred && earlier.item->plugin != plugin.name), "duplicate ",
              noun_, " '", name, "': plugins '", earlier.item->plugin, "' (", earlier.path,
              ") and '", plugin.name, "' (", plugin.path.native(),
              ") both provide it. Remove one, or name the winner under `prefer` in the config");
      return is_new;
    };
    if (claim(item->name)) {
      items_.push_back(item);
      std::for_each(item->aliases.begin(), item->aliases.end(), claim);
    }
  }
}

template class Catalog<Op>;
template class Catalog<Adapter>;
template class Catalog<Importer>;
template class Catalog<Pass>;
template class Catalog<Backend>;

const Op& Registry::op_for(Role role) const {
  require(has_role(role), "no plugin has an op for gradient role ", static_cast<int>(role),
          "; the built-in one is ops_control");
  return *roles.at(role);
}

void Registry::add(const opdock_registrar& plugin, bool preferred) {
  ops.add(plugin.ops, plugin.info, preferred);
  for (const std::shared_ptr<const Op>& op : plugin.ops) {
    if (op->raw.role != 0 && ops.find(op->name) == op.get()) {
      roles.try_emplace(static_cast<Role>(op->raw.role), op.get());
    }
  }
  adapters.add(plugin.adapters, plugin.info, preferred);
  importers.add(plugin.importers, plugin.info, preferred);
  passes.add(plugin.passes, plugin.info, preferred);
  backends.add(plugin.backends, plugin.info, preferred);
  mappings.insert(mappings.end(), plugin.mappings.begin(), plugin.mappings.end());
}

}  // namespace opdock::core
