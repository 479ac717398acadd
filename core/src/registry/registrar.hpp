// The host's copies of what a plugin registers.
#pragma once

#include <memory>
#include <opdock/mapping.hpp>
#include <opdock/op.hpp>
#include <opdock/plugin_info.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/abi_struct.hpp"
#include "base/errors.hpp"
#include "property_set.hpp"

namespace opdock::core {

struct OwnedKernel {
  explicit OwnedKernel(const opdock_kernel* given)
      : raw(read_struct(given)),
        state(adopt_state(raw)),
        updates(raw.updates, raw.updates + raw.update_count) {
    raw.updates = updates.data();
  }
  OwnedKernel(const OwnedKernel&) = delete;
  OwnedKernel& operator=(const OwnedKernel&) = delete;

  bool has(Trait trait) const { return (raw.traits & static_cast<std::uint32_t>(trait)) != 0; }
  bool infers() const { return raw.infer != nullptr || raw.map != nullptr; }
  bool runs() const { return raw.run != nullptr || raw.map != nullptr || has(Trait::view); }

  opdock_kernel raw;
  PluginState state;
  std::vector<opdock_update> updates;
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
