// Properties: the named settings of ops, adapters, importers and backends.
#pragma once

#include <opdock/abi.h>

#include <cstdint>
#include <initializer_list>
#include <opdock/dtype.hpp>
#include <opdock/error.hpp>
#include <opdock/shape.hpp>
#include <opdock/tensor.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace opdock {

enum class PropertyKind : std::uint8_t {
  boolean = OPDOCK_PROPERTY_BOOL,
  integer = OPDOCK_PROPERTY_INT,
  real = OPDOCK_PROPERTY_FLOAT,
  string = OPDOCK_PROPERTY_STRING,
  dtype = OPDOCK_PROPERTY_DTYPE,
  integers = OPDOCK_PROPERTY_INTS,
  reals = OPDOCK_PROPERTY_FLOATS,
  strings = OPDOCK_PROPERTY_STRINGS,
  tensor = OPDOCK_PROPERTY_TENSOR,
  graph = OPDOCK_PROPERTY_GRAPH,
};

/// A property's value: a tensor that converts from what one would write. An empty one means
/// "use the default".
class Property : public Tensor {
 public:
  Property() = default;
  Property(Tensor tensor) : Tensor(std::move(tensor)) {}
  Property(TensorView view) : Tensor(view) {}
  Property(bool value) : Tensor(of(value)) {}
  /// An int64, or a uint64 where that cannot hold it.
  template <std::integral T>
  Property(T value)
      : Tensor(std::is_unsigned_v<T> && static_cast<std::int64_t>(value) < 0
                   ? of(static_cast<std::uint64_t>(value))
                   : of(static_cast<std::int64_t>(value))) {}
  Property(double value) : Tensor(of(value)) {}
  Property(DType value) : Tensor(of(detail::raw(value))) {}
  Property(std::string_view text) : Tensor(DType::string, {}) { set_string(0, text); }
  Property(const char* text) : Property(std::string_view(text)) {}
  Property(const std::string& text) : Property(std::string_view(text)) {}
  Property(std::nullptr_t /*none*/) {}
  Property(Dims values) : Tensor(of(std::vector<std::int64_t>(values.begin(), values.end()))) {}
  Property(const Shape& values) : Property(Dims(values)) {}
  template <class T>
  Property(const std::vector<T>& values) : Tensor(of(values)) {}
};

struct NamedProperty {
  std::string name;
  Property value;
};

/// Properties to pass: {{"axis", 1}, {"order", Shape{1, 0}}}.
using Properties = std::vector<NamedProperty>;

/// Reads a value as bool, a number, DType, std::string, std::string_view, Dims, Shape, a
/// std::vector of numbers or strings, TensorView or Tensor.
template <class T>
T property_as(TensorView value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value.dtype() == dtype_of<T> && value.rank() == 0 ? *value.data_as<T>()
                                                             : value.scalar<T>();
  } else if constexpr (std::is_same_v<T, DType>) {
    return static_cast<DType>(value.scalar<opdock_dtype>());
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return T(value.string(0));
  } else if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, Shape>) {
    return Dims(value.values<std::int64_t>());
  } else if constexpr (std::is_base_of_v<TensorView, T>) {
    return T(value);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    T strings;
    strings.reserve(static_cast<std::size_t>(value.size()));
    for (std::int64_t index = 0; index < value.size(); ++index) {
      strings.emplace_back(value.string(index));
    }
    return strings;
  } else {
    return value.to_vector<typename T::value_type>();
  }
}

/// The properties that the host passes in: every declared one, with defaults applied.
class PropertyReader {
 public:
  explicit PropertyReader(opdock_properties raw) : items_(raw.items, raw.count) {}

  /// Whether the property is set or has a default.
  bool has(std::string_view name) const { return find(name) != nullptr; }

  /// See property_as for T. Fails if the property has no value.
  template <class T>
  T property(std::string_view name) const {
    const opdock_tensor* value = find(name);
    require(value != nullptr, "property '", name, "' is not set");
    return property_as<T>(TensorView(value));
  }

  template <class T>
  T property_or(std::string_view name, T fallback) const {
    return has(name) ? property<T>(name) : std::move(fallback);
  }

  /// A copy of those that have a value, to pass on to another node.
  Properties properties() const {
    Properties copy;
    for (const opdock_property& item : items_) {
      if (item.value != nullptr) {
        copy.push_back({item.name, TensorView(item.value)});
      }
    }
    return copy;
  }

  std::span<const opdock_property> raw_properties() const { return items_; }

 private:
  const opdock_tensor* find(std::string_view name) const {
    for (const opdock_property& item : items_) {
      if (name == item.name) {
        return item.value;
      }
    }
    fail("there is no property '", name, "'");
  }

  std::span<const opdock_property> items_;
};

/// The declaration of one property.
struct PropertySpec {
  std::string name;
  PropertyKind kind = PropertyKind::tensor;
  bool required = false;
  Property fallback;
  std::vector<std::string> choices;
  std::optional<double> minimum;
};

namespace detail {

/// Borrows strings in the form that the ABI takes.
class RawNames {
 public:
  explicit RawNames(const std::vector<std::string>& names) {
    items_.reserve(names.size());
    for (const std::string& name : names) {
      items_.push_back(name.c_str());
    }
  }
  opdock_names get() const { return {items_.data(), items_.size()}; }

 private:
  std::vector<const char*> items_;
};

/// Borrows properties in the form that the ABI takes.
class RawProperties {
 public:
  explicit RawProperties(const Properties& properties) {
    items_.reserve(properties.size());
    for (const NamedProperty& property : properties) {
      items_.push_back({property.name.c_str(), property.value.raw()});
    }
  }
  opdock_properties get() const { return {items_.data(), items_.size()}; }

 private:
  std::vector<opdock_property> items_;
};

/// Borrows declarations in the form that the ABI takes.
class RawSpecs {
 public:
  explicit RawSpecs(const std::vector<PropertySpec>& specs) {
    choices_.reserve(specs.size());
    specs_.reserve(specs.size());
    for (const PropertySpec& spec : specs) {
      specs_.push_back({sizeof(opdock_property_spec), spec.name.c_str(),
                        static_cast<opdock_property_kind>(spec.kind), spec.required ? 1 : 0,
                        spec.fallback.raw(), choices_.emplace_back(spec.choices).get(),
                        spec.minimum ? &*spec.minimum : nullptr});
      items_.push_back(&specs_.back());
    }
  }
  opdock_property_specs get() const { return {items_.data(), items_.size()}; }

 private:
  std::vector<RawNames> choices_;
  std::vector<opdock_property_spec> specs_;
  std::vector<const opdock_property_spec*> items_;
};

inline PropertyKind kind_of(TensorView value) {
  const bool scalar = value.rank() == 0;
  switch (value.rank() <= 1 ? value.dtype() : DType::unknown) {
    case DType::boolean:
      return scalar ? PropertyKind::boolean : PropertyKind::tensor;
    case DType::uint32:
      return scalar ? PropertyKind::dtype : PropertyKind::tensor;
    case DType::int64:
      return scalar ? PropertyKind::integer : PropertyKind::integers;
    case DType::float64:
      return scalar ? PropertyKind::real : PropertyKind::reals;
    case DType::string:
      return scalar ? PropertyKind::string : PropertyKind::strings;
    default:
      return PropertyKind::tensor;
  }
}

}  // namespace detail

/// The methods that declare properties, shared by the builders of whatever has some.
template <class Builder>
class PropertyDeclarations {
 public:
  /// A property whose kind follows from its default: true, 1, 1.0, "text", a DType, a Shape.
  Builder& property(std::string name, const Property& fallback) {
    return property(std::move(name), detail::kind_of(TensorView(fallback.raw())), fallback);
  }
  /// A property of this kind. With no default it is optional: ask `has`.
  [[gnu::noinline]] Builder& property(std::string name, PropertyKind kind,
                                      const Property& fallback = {}) {
    specs_.push_back({std::move(name), kind, false, fallback, {}, {}});
    return self();
  }
  Builder& required_property(std::string name, PropertyKind kind) {
    property(std::move(name), kind);
    specs_.back().required = true;
    return self();
  }
  /// Limits the string property just declared to these values.
  [[gnu::noinline]] Builder& one_of(std::initializer_list<const char*> choices) {
    last().choices.assign(choices.begin(), choices.end());
    return self();
  }
  /// Limits the number, or each number, of the property just declared.
  Builder& at_least(double minimum) {
    last().minimum = minimum;
    return self();
  }

 protected:
  const std::vector<PropertySpec>& specs() const { return specs_; }

 private:
  friend Builder;
  PropertyDeclarations() = default;

  Builder& self() { return static_cast<Builder&>(*this); }
  PropertySpec& last() {
    require(!specs_.empty(), "declare a property before limiting it");
    return specs_.back();
  }

  std::vector<PropertySpec> specs_;
};

}  // namespace opdock
