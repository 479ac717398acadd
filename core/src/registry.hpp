// What plugins provide, by name.
#pragma once

#include <map>
#include <memory>
#include <opdock/mapping.hpp>
#include <opdock/op.hpp>
#include <opdock/runtime.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "abi_struct.hpp"
#include "names.hpp"
#include "property_set.hpp"

namespace opdock::core {

struct OwnedKernel {
  explicit OwnedKernel(const opdock_kernel* given)
      : raw(read_struct(given)), state(adopt_state(raw)) {}

  bool has(Trait trait) const { return (raw.traits & static_cast<std::uint32_t>(trait)) != 0; }
  bool infers() const { return raw.infer != nullptr || raw.map != nullptr; }
  bool runs() const { return raw.run != nullptr || raw.map != nullptr || has(Trait::view); }

  opdock_kernel raw;
  PluginState state;
};

/// One registered thing. Only the callbacks, state and numbers of `raw` outlive registration.
template <class Raw>
struct Provided {
  Raw raw{};
  PluginState state;
  std::string name;
  std::string plugin;
  std::vector<std::string> aliases;
  Specs specs;
};

struct Op : Provided<opdock_op> {
  bool infers() const { return kernel && kernel->infers(); }
  bool runs() const { return kernel && kernel->runs(); }
  bool has_annotation(std::string_view annotation) const;
  /// "add (plugin elementwise)", the start of its errors.
  std::string title() const { return name + " (plugin " + plugin + ")"; }
  /// Fails unless the op accepts these properties.
  void validate(const PropertySet& properties) const;
  OpInfo info() const;

  std::string summary;
  std::vector<std::string> inputs;
  std::optional<std::int64_t> number;
  std::shared_ptr<const OwnedKernel> kernel;
  Properties annotations;
  /// Borrows from `annotations`.
  detail::RawProperties raw_annotations{{}};
};

/// For one OPDOCK_FAMILY bit.
std::string_view family_name(std::uint32_t family);

struct Importer : Provided<opdock_importer> {
  std::string tensor_extension;
};

using Adapter = Provided<opdock_adapter>;
using Pass = Provided<opdock_pass>;
using Backend = Provided<opdock_backend>;

struct PluginMapping {
  opdock::Mapping mapping;
  std::string plugin;
};

template <class T>
using Shared = std::vector<std::shared_ptr<const T>>;

}  // namespace opdock::core

/// Collects what one plugin registers, so that it joins the registry whole or not at all.
struct opdock_registrar {
  void add(const opdock_op* given);
  void add(const opdock_mapping* given);
  void add(const opdock_adapter* given);
  void add(const opdock_importer* given);
  void add(const opdock_pass* given);
  void add(const opdock_backend* given);

  opdock::PluginInfo info;
  opdock::core::Shared<opdock::core::Op> ops;
  opdock::core::Shared<opdock::core::Adapter> adapters;
  opdock::core::Shared<opdock::core::Importer> importers;
  opdock::core::Shared<opdock::core::Pass> passes;
  opdock::core::Shared<opdock::core::Backend> backends;
  std::vector<opdock::core::PluginMapping> mappings;
};

namespace opdock::core {

/// Things of one kind, by name and alias.
template <class T>
class Catalog {
 public:
  explicit Catalog(const char* noun) : noun_(noun) {}

  const T* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second.item;
  }
  /// Fails, with a suggestion, if there is none.
  const T& at(std::string_view name) const {
    const T* item = find(name);
    if (item == nullptr) {
      fail("there is no ", noun_, " '", name, "'", suggestion(name, names()));
    }
    return *item;
  }
  /// In the order of registration.
  const Shared<T>& all() const { return items_; }
  std::vector<std::string> names() const;

  /// Plugins come in order of preference. A name that a preferred plugin has taken is skipped,
  /// and any other that is taken is an error.
  void add(const Shared<T>& items, const PluginInfo& plugin, bool preferred);

 private:
  struct Claim {
    const T* item;
    std::string path;
    bool preferred;
  };

  const char* noun_;
  Shared<T> items_;
  NameMap<Claim> by_name_;
};

/// Filled while a runtime starts, and constant from then on.
struct Registry {
  void add(const opdock_registrar& plugin, bool preferred);
  /// The first op with this role. Fails if there is none.
  const Op& op_for(Role role) const;
  bool has_role(Role role) const { return roles.contains(role); }

  Catalog<Op> ops{"op"};
  Catalog<Adapter> adapters{"adapter"};
  Catalog<Importer> importers{"importer"};
  Catalog<Pass> passes{"pass"};
  Catalog<Backend> backends{"backend"};
  std::vector<PluginMapping> mappings;
  std::map<Role, const Op*> roles;
};

}  // namespace opdock::core
