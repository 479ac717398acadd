// Mappings from foreign ops, and the adapters that convert their values, written in C++.
#pragma once

#include <opdock/abi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <opdock/property.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opdock {

/// Where one property of a mapped op comes from. An attribute that is present wins over `input`.
struct PropertyMapping {
  // The empty initialisers let a designated initialiser leave members out without a warning.
  std::string property{};
  std::string attribute{};
  std::optional<std::int64_t> input{};       ///< negative counts from the end
  std::optional<std::int64_t> shape_axis{};  ///< read this size of the input, not its contents
  std::string adapter{};
  Properties adapter_parameters{};
  Property fallback{};  ///< stored when the source is absent
};

/// How a foreign op becomes a registry op. A property that is not listed takes the attribute of
/// its own name.
struct Mapping {
  /// `foreign` is "Name" or "domain::Name".
  Mapping(std::string framework_name, std::string_view foreign, std::string target)
      : framework(std::move(framework_name)), op(foreign), to(std::move(target)) {
    if (const std::size_t split = foreign.rfind("::"); split != std::string_view::npos) {
      domain = foreign.substr(0, split);
      op = foreign.substr(split + 2);
    }
  }

  std::string framework;
  std::string domain;
  std::string op;
  std::string to;
  std::int64_t since = 0;
  std::int64_t until = 0;  ///< the last version, or 0 for no end
  std::vector<PropertyMapping> properties;
  std::vector<std::string> ignored_attributes;
};

/// What an adapter converts; `property` reads the adapter's own parameters.
class Adaptation : public PropertyReader {
 public:
  explicit Adaptation(const opdock_adaptation& raw) : PropertyReader(raw.parameters), raw_(&raw) {}

  TensorView value() const { return TensorView(raw_->value); }
  /// The op's properties: those with no adapter, and those adapted earlier in the mapping.
  PropertyReader op() const { return PropertyReader(raw_->properties); }

 private:
  const opdock_adaptation* raw_;
};

class AdapterBuilder : public PropertyDeclarations<AdapterBuilder> {
 public:
  using Function = std::function<Property(const Adaptation&)>;

  explicit AdapterBuilder(std::string name) : name_(std::move(name)) {}

  AdapterBuilder& alias(const char* name) {
    aliases_.emplace_back(name);
    return *this;
  }
  /// The adapter is given a tensor's dimensions, and answers with some of them.
  AdapterBuilder& reads_shape() {
    reads_shape_ = true;
    return *this;
  }
  AdapterBuilder& adapt(Function function) {
    function_ = std::move(function);
    return *this;
  }

 private:
  friend class Registry;

  static const opdock_tensor* call(void* state, const opdock_adaptation* adaptation) {
    return detail::guard_pointer([&] {
      Property result = (*static_cast<Function*>(state))(Adaptation(*adaptation));
      require(static_cast<bool>(result), ErrorCode::internal, "the adapter gave no value");
      return result.release();
    });
  }

  [[gnu::cold]] void commit(opdock_registrar* registrar) {
    const detail::RawNames aliases(aliases_);
    const detail::RawSpecs parameters(specs());
    opdock_adapter adapter{};
    adapter.size = sizeof(adapter);
    adapter.name = name_.c_str();
    adapter.aliases = aliases.get();
    adapter.parameters = parameters.get();
    adapter.reads_shape = reads_shape_ ? 1 : 0;
    adapter.adapt = function_ ? call : nullptr;
    adapter.destroy = detail::destroy<Function>;
    adapter.state = new Function(std::move(function_));
    detail::check(detail::host().add_adapter(registrar, &adapter));
  }

  std::string name_;
  std::vector<std::string> aliases_;
  bool reads_shape_ = false;
  Function function_;
};

namespace detail {

[[gnu::cold]] inline void commit_mapping(opdock_registrar* registrar, const Mapping& mapping) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nullptr : text.c_str();
  };
  std::vector<RawProperties> parameters;
  std::vector<opdock_property_mapping> entries;
  std::vector<const opdock_property_mapping*> pointers;
  parameters.reserve(mapping.properties.size());
  entries.reserve(mapping.properties.size());
  for (const PropertyMapping& entry : mapping.properties) {
    entries.push_back({sizeof(opdock_property_mapping), entry.property.c_str(),
                       or_null(entry.attribute), entry.input ? &*entry.input : nullptr,
                       entry.shape_axis ? &*entry.shape_axis : nullptr, or_null(entry.adapter),
                       parameters.emplace_back(entry.adapter_parameters).get(),
                       entry.fallback.raw()});
    pointers.push_back(&entries.back());
  }
  const RawNames ignored(mapping.ignored_attributes);
  const opdock_mapping raw{sizeof(opdock_mapping), mapping.framework.c_str(),
                           mapping.domain.c_str(), mapping.op.c_str(),
                           mapping.since,          mapping.until,
                           mapping.to.c_str(),     pointers.data(),
                           pointers.size(),        ignored.get()};
  check(host().add_mapping(registrar, &raw));
}

}  // namespace detail
}  // namespace opdock
