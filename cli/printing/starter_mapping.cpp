#include "starter_mapping.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>
#include <utility>

#include "json.hpp"
#include "terminal.hpp"
#include "text/element.hpp"

namespace opdock::cli {
namespace {

/// Printable ASCII, so that text from a model can end neither a YAML string nor a comment.
std::string yaml_escaped(std::string_view text, std::u32string_view also = U"") {
  std::ostringstream escaped;
  for (const char32_t character : characters_of(text)) {
    if (character < ' ' || character > '~' || also.find(character) != std::u32string_view::npos) {
      escaped << "\\U" << std::hex << std::setfill('0') << std::setw(8) << std::uint32_t{character};
    } else {
      escaped << static_cast<char>(character);
    }
  }
  return escaped.str();
}

std::string yaml_string(std::string_view text) { return '"' + yaml_escaped(text, U"\"\\") + '"'; }

std::string attribute_example(TensorView value) {
  constexpr std::int64_t max_elements = 8;
  constexpr std::size_t max_characters = 60;
  if (value.size() > max_elements ||
      !(is_convertible(value.dtype()) || value.dtype() == DType::string)) {
    return message(value.dtype(), value.shape());
  }
  std::vector<std::string> elements(value.size());
  for (std::int64_t index = 0; index < value.size(); ++index) {
    elements[index] = element_text(value, index);
  }
  const std::string text = yaml_escaped(joined(elements));
  const std::string shown =
      text.size() > max_characters ? text.substr(0, max_characters) + "..." : text;
  return value.rank() == 0 ? shown : "[" + shown + "]";
}

std::string starter_mapping(const UnsupportedOp& op) {
  std::string text =
      message("- op: ", yaml_string(op.op), "\n  framework: ", yaml_string(op.framework), "\n");
  if (!op.domain.empty()) {
    text += message("  domain: ", yaml_string(op.domain), "\n");
  }
  text += message("  since: ", op.version, "\n  until: ", op.version,
                  "\n  to: FILL_IN  # one of `opdock ops`, with ", counted(op.input_count, "input"),
                  " and ", counted(op.output_count, "output"), "\n");
  if (!op.attributes.empty()) {
    text +=
        "  attributes:  # these fill its properties of the same names; use `properties` to "
        "rename\n";
  }
  for (const NamedProperty& attribute : op.attributes) {
    text += message("    - ", yaml_string(attribute.name), "  # ",
                    attribute_example(attribute.value), "\n");
  }
  return text;
}

}  // namespace

std::string starter_mappings(const std::vector<UnsupportedOp>& unsupported) {
  // An op is listed once for each reason, but two mappings of it would conflict.
  std::map<std::pair<std::string, std::string>, UnsupportedOp> merged;
  for (const UnsupportedOp& op : unsupported) {
    Properties& attributes = merged.try_emplace({op.domain, op.op}, op).first->second.attributes;
    for (const NamedProperty& attribute : op.attributes) {
      if (std::ranges::count(attributes, attribute.name, &NamedProperty::name) == 0) {
        attributes.push_back(attribute);
      }
    }
  }
  std::string text;
  for (const auto& [name, op] : merged) {
    text += starter_mapping(op);
  }
  return text;
}

}  // namespace opdock::cli
