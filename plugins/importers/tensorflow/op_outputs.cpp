#include "op_outputs.hpp"

#include <algorithm>

#include "assignments.hpp"
#include "output_table.hpp"

namespace opdock::tensorflow_import {
namespace {

/// Reads "name", or "name*attribute" for a list whose length an attribute gives.
OutputGroup output_group(std::string_view word, const FlatNode& node) {
  const std::size_t star = word.find('*');
  if (star == std::string_view::npos) {
    return {word};
  }
  const proto::AttributeValue& length = attribute_of(node.attributes, word.substr(star + 1));
  return {word.substr(0, star),
          checked_output_count(length.has_list() ? length.list().type_size() : length.i())};
}

}  // namespace

std::optional<OutputGroups> known_outputs(const FlatNode& node) {
  if (const auto form = assignment_form(node.op);
      form && form->output == AssignmentForm::Output::none) {
    return OutputGroups();
  }
  const auto op_of = [](std::string_view entry) { return entry.substr(0, entry.find(' ')); };
  const auto* entry = std::ranges::lower_bound(output_table, std::string_view(node.op), {}, op_of);
  if (entry == output_table.end() || op_of(*entry) != node.op) {
    return std::nullopt;
  }
  OutputGroups groups;
  for (std::string_view rest = entry->substr(node.op.size()); !rest.empty();) {
    const std::string_view word = op_of(rest.substr(1));
    groups.push_back(output_group(word, node));
    rest.remove_prefix(1 + word.size());
  }
  return groups;
}

std::size_t checked_output_count(std::int64_t count) {
  require(count >= 0 && count <= INT32_MAX, "a node cannot have ", count, " outputs");
  return count;
}

}  // namespace opdock::tensorflow_import
