#include "yaml_node.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/node/node.h>  // Defines the Node that parser.h only declares, for clang-tidy.
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <system_error>

#include "base/names.hpp"

namespace opdock::core {

namespace {

/// A hint for a text that did not parse, about invisible or pasted characters in it.
std::string_view likely_cause(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  if (has("```")) {
    return "; remove the Markdown fence (```)";
  }
  if (has("\u00A0")) {
    return "; the file has a no-break space (U+00A0), where YAML needs a plain one";
  }
  return has("\n\t") || has(" \t") ? "; indent with spaces, not tabs" : "";
}

}  // namespace

/// Builds nodes from yaml-cpp's events. Its own tree is slower, is not safe to read from several
/// threads, and accepts a key twice.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(const std::string& file) : file_(std::make_shared<std::string>(file)) {}

  std::vector<YamlNode> take_documents() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(make(Kind::null, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      make(Kind::null, mark).reject("an alias refers to the value that contains it");
    }
    count_nodes(found->second, open_.size(), mark);
    finish(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = make(Kind::scalar, mark);
    if (value.find('\0') != std::string::npos) {
      node.reject("a value holds a NUL character");
    }
    node.text_ = value;
    finish(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(make(Kind::list, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(make(Kind::map, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  using Kind = YamlNode::Kind;
  static constexpr std::size_t max_depth = 32;
  static constexpr std::size_t max_copied_nodes = 100'000;

  YamlNode make(Kind kind, const YAML::Mark& mark) const {
    YamlNode node;
    node.kind_ = kind;
    node.file_ = file_;
    node.line_ = mark.line + 1;
    return node;
  }

  /// A long text counts as several values.
  void count_nodes(const YamlNode& node, std::size_t depth, const YAML::Mark& mark) {
    copied_nodes_ += 1 + ((node.key_.size() + node.text_.size()) / sizeof(YamlNode));
    if (copied_nodes_ > max_copied_nodes) {
      make(Kind::null, mark).reject("aliases expand to more than ", max_copied_nodes, " values");
    }
    if (depth > max_depth) {
      make(Kind::null, mark).reject("the nesting is deeper than ", max_depth);
    }
    for (const YamlNode& child : node.children_) {
      count_nodes(child, depth + 1, mark);
    }
  }

  void open(YamlNode node, YAML::anchor_t anchor) {
    if (open_.size() == max_depth) {
      node.reject("the nesting is deeper than ", max_depth);
    }
    open_.emplace_back(std::move(node), anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.is_map()) {
      node.children_ = keyed(std::move(node.children_));
    }
    finish(std::move(node), anchor);
  }

  /// Pairs up alternating keys and values, and applies merge keys (<<).
  static std::vector<YamlNode> keyed(std::vector<YamlNode> flat) {
    YamlNode map;
    YamlNode merged;
    std::set<std::string> keys;
    for (std::size_t index = 0; index + 1 < flat.size(); index += 2) {
      YamlNode& value = flat[index + 1];
      value.key_ = flat[index].text();
      value.line_ = flat[index].line_;
      if (!keys.insert(value.key_).second) {
        value.reject("the key '", value.key_, "' is given twice");
      }
      (value.key_ == "<<" ? merged : map.children_.emplace_back()) = std::move(value);
    }
    for (const YamlNode& source : merged.items()) {
      for (const YamlNode& entry : source.entries()) {
        if (keys.insert(entry.key_).second) {
          map.children_.push_back(entry);
        }
      }
    }
    return std::move(map.children_);
  }

  void finish(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      anchors_[anchor] = node;
    }
    if (!open_.empty()) {
      open_.back().first.children_.push_back(std::move(node));
    } else if (node) {
      documents_.push_back(std::move(node));
    }
  }

  std::shared_ptr<const std::string> file_;
  std::vector<std::pair<YamlNode, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  std::vector<YamlNode> documents_;
  std::size_t copied_nodes_ = 0;
};

std::string read_text_file(const std::filesystem::path& file) {
  // Parsing takes a hundred times the memory of the text, and a device may never end.
  constexpr std::size_t max_mebibytes = 2;
  std::error_code ignored;
  require(!is_directory(file, ignored), file.native(), ": this is a folder, not a file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    fail(file.native(), ": cannot open it: ", std::generic_category().message(errno));
  }
  std::string text;
  for (std::array<char, 8192> piece{}; stream;) {
    stream.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(stream.gcount()));
    require(text.size() <= max_mebibytes << 20U, file.native(),
            ": this is too large for a config or mappings: it has more than ", max_mebibytes,
            " MiB");
  }
  require(!stream.bad(), file.native(), ": cannot read all of it");
  return text;
}

std::vector<YamlNode> YamlNode::parse(std::string text, const std::string& file) {
  constexpr int max_documents = 10'000;
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');  // YAML allows these line ends, but yaml-cpp does not.
  }
  std::istringstream stream(text);
  YamlBuilder builder(file);
  try {
    YAML::Parser parser(stream);
    // yaml-cpp reports empty documents for ever at a stray comma.
    for (int count = 0; parser.HandleNextDocument(builder); ++count) {
      require(count < max_documents, file, ": this is not valid YAML: look for a stray comma");
    }
  } catch (const YAML::Exception& error) {
    fail(file, ":", error.mark.line + 1, ": this is not valid YAML: ", error.msg,
         likely_cause(text));
  }
  return builder.take_documents();
}

const YamlNode& YamlNode::operator[](std::string_view key) const {
  static const YamlNode absent;
  for (const YamlNode& entry : entries()) {
    if (entry.key_ == key) {
      return entry;
    }
  }
  return absent;
}

const YamlNode& YamlNode::required(std::string_view key) const {
  const YamlNode& entry = (*this)[key];
  if (!entry) {
    reject("'", key, "' is missing");
  }
  return entry;
}

const std::vector<YamlNode>& YamlNode::entries() const {
  if (*this && !is_map()) {
    reject(title(), " must hold `key: value` pairs");
  }
  return children_;
}

std::span<const YamlNode> YamlNode::items() const {
  return *this && !is_list() ? std::span(this, 1) : std::span(children_);
}

void YamlNode::allow_keys(const std::vector<std::string>& keys) const {
  for (const YamlNode& entry : entries()) {
    if (std::find(keys.begin(), keys.end(), entry.key_) == keys.end()) {
      entry.reject("unknown key '", entry.key_, "'", suggestion(entry.key_, keys));
    }
  }
}

const std::string& YamlNode::text() const {
  if (!is_scalar()) {
    reject(title(), " must be a single value");
  }
  return text_;
}

std::vector<std::string> YamlNode::texts() const {
  std::vector<std::string> all;
  for (const YamlNode& item : items()) {
    all.push_back(item.text());
  }
  return all;
}

Tensor YamlNode::value(const PropertySpec& spec) const {
  const std::vector<std::string> elements = is_list() ? texts() : std::vector{text()};
  return here([&] { return parse_elements(spec, elements, is_list()); });
}

Tensor YamlNode::value(PropertyKind kind) const {
  PropertySpec spec;
  spec.name = key_.empty() ? "this entry" : key_;
  spec.kind = kind;
  return value(spec);
}

}  // namespace opdock::core
