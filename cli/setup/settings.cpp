#include "settings.hpp"

#include <algorithm>

namespace opdock::cli {
Properties parse_settings(const OpInfo& op, const std::vector<std::string>& settings) {
  Properties properties;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    const std::string text = setting.substr(equals + 1);
    const auto spec = std::ranges::find(op.properties, name, &PropertySpec::name);
    try {
      // The op itself refuses an unknown name, with a suggestion.
      properties.push_back(
          {name, spec != op.properties.end() ? parse_property(*spec, text) : text});
    } catch (const Error& error) {
      throw error.within(op.name);
    }
  }
  return properties;
}

Op op_with_settings(const Runtime& runtime, const std::string& name,
                    const std::vector<std::string>& settings) {
  Op op = runtime.factory().op(name);
  op.set_properties(parse_settings(runtime.op(name), settings));
  return op;
}

}  // namespace opdock::cli
