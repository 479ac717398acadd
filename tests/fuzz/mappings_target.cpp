// A file of mappings, which then translates and runs nodes of the ops and attributes that it names.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "harness.hpp"

namespace opdock::fuzz {
namespace {

/// The first few words that follow a key.
std::vector<std::string> words_after(std::string_view text, std::string_view key,
                                     std::size_t most) {
  std::vector<std::string> words;
  for (std::size_t at = text.find(key); at != std::string_view::npos && words.size() < most;
       at = text.find(key)) {
    text.remove_prefix(at + key.size());
    text.remove_prefix(text.starts_with('[') ? 1 : 0);
    words.emplace_back(text.substr(0, text.find_first_of(",]} \r\n")));
  }
  return words;
}

Properties attributes_in(std::string_view text) {
  const std::array<Property, 4> values{1, Shape{1, 1}, 0.5, "SAME"};
  Properties attributes;
  for (const std::string& name : words_after(text, "attribute: ", 3)) {
    attributes.push_back({name, values.at((text.size() + attributes.size()) % values.size())});
  }
  return attributes;
}

/// Those that the text needs, since registering all of them would take most of each run.
std::vector<std::filesystem::path> plugins_for(std::string_view text) {
  std::vector<std::string> ops = words_after(text, "to: ", text.size());
  ops.insert(ops.end(), {"neg", "reshape"});
  std::vector<std::filesystem::path> files;
  for (const PluginInfo& plugin : tuned_runtime().plugins()) {
    if (std::ranges::find_first_of(plugin.ops, ops) != plugin.ops.end() ||
        !plugin.adapters.empty() || plugin.name == "backend_cpu" || plugin.name == "passes") {
      files.push_back(plugin.path);
    }
  }
  return files;
}

void run_node(const Runtime& runtime, const ForeignOp& op, const Properties& attributes,
              std::size_t input_count) {
  run_model(runtime.build([&](Graph graph) {
    const Value x = graph.add_input("x", Type(DType::float32, {2, 2, 2, 2}));
    Values inputs(input_count, x);
    if (input_count == 3) {
      inputs[1] = graph.integers({1, 0});
    }
    graph.add_output("y", graph.add_foreign(op, inputs, attributes, 1).front());
  }));
}

}  // namespace

void try_input(std::string_view bytes) {
  Config config;
  config.optimize = bytes.size() % 2 == 0;
  config.backends = {{.name = config.optimize ? "cpu" : "reference"}};
  config.threads = 1;
  config.limits = small_limits;
  config.mapping_dirs = {scratch().write("fuzzed.yaml", bytes).parent_path()};
  config.builtins = false;
  config.plugin_files = plugins_for(bytes);
  succeeds([&] {
    const Runtime runtime(config);
    const std::vector<std::string> domain = words_after(bytes, "domain: ", 1);
    for (const std::string& name : words_after(bytes, "op: ", 3)) {
      const ForeignOp op{"onnx", domain.empty() ? "" : domain.front(), name, 13, "node"};
      for (std::size_t input_count = 1; input_count <= 3; ++input_count) {
        run_node(runtime, op, {}, input_count);
        run_node(runtime, op, attributes_in(bytes), input_count);
      }
    }
  });
}

}  // namespace opdock::fuzz
