// YAML as configs and mappings read it: every error names the file and the line.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/abi_struct.hpp"
#include "base/errors.hpp"
#include "property_set.hpp"

namespace opdock::core {

std::string read_text_file(const std::filesystem::path& file);

/// A parsed value. A key that is absent or has no value is null.
class YamlNode {
 public:
  enum class Kind : std::uint8_t { null, scalar, list, map };

  /// The documents of a text that are not empty. `file` is only for errors.
  static std::vector<YamlNode> parse(std::string text, const std::string& file);

  explicit operator bool() const { return kind_ != Kind::null; }
  bool is_scalar() const { return kind_ == Kind::scalar; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }
  /// For a value of a map, its key.
  const std::string& key() const { return key_; }
  /// "opdock.yaml:3".
  std::string location() const { return message(*file_, ":", line_); }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    fail(location(), ": ", parts...);
  }
  /// Runs `body`, and puts this location before its errors.
  template <class Body>
  decltype(auto) here(const Body& body) const {
    return in_context([this] { return location(); }, body);
  }

  const YamlNode& operator[](std::string_view key) const;
  const YamlNode& required(std::string_view key) const;
  /// The values of a map, or none of null.
  const std::vector<YamlNode>& entries() const;
  /// The items of a list; a single value counts as a list of one, and null as none.
  std::span<const YamlNode> items() const;
  /// Fails if this is no map (or null), or has another key.
  void allow_keys(const std::vector<std::string>& keys) const;

  const std::string& text() const;
  std::vector<std::string> texts() const;
  /// A scalar or list, as a value of the spec's kind.
  Tensor value(const PropertySpec& spec) const;
  Tensor value(PropertyKind kind) const;
  std::int64_t integer() const { return value(PropertyKind::integer).scalar<std::int64_t>(); }
  bool boolean() const { return value(PropertyKind::boolean).scalar<bool>(); }

 private:
  friend class YamlBuilder;

  std::string title() const { return key_.empty() ? "this entry" : "'" + key_ + "'"; }

  Kind kind_ = Kind::null;
  std::string key_;
  std::string text_;
  std::vector<YamlNode> children_;
  std::shared_ptr<const std::string> file_;
  int line_ = 0;
};

}  // namespace opdock::core
