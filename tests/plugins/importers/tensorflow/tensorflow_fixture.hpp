// Loads GraphDefs written as text.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "mock_plugins/mocks.hpp"
#include "support/runtimes.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {

inline std::string node(std::string_view name, std::string_view op,
                        std::initializer_list<std::string_view> inputs = {},
                        std::string_view attributes = "") {
  std::string text = message("node {name: '", name, "' op: '", op, "'");
  for (const std::string_view input : inputs) {
    text += message(" input: '", input, "'");
  }
  return message(text, " ", attributes, "}\n");
}

inline std::string attribute(std::string_view name, std::string_view value) {
  return message(" attr {key: '", name, "' value {", value, "}}");
}

inline std::string constant(std::string_view name, std::string_view tensor) {
  return node(name, "Const", {}, attribute("value", message("tensor {", tensor, "}")));
}

/// From `a` to `b`, which is the tensor `result` of its nodes.
inline std::string function(std::string_view name, std::string nodes, std::string_view result) {
  for (std::size_t at = nodes.find("node {"); at != std::string::npos; at = nodes.find("node {")) {
    nodes.insert(at + 4, "_def");
  }
  return message("function {signature {name: '", name,
                 "' input_arg {name: 'a'} output_arg {name: 'b'}} ", nodes,
                 " ret {key: 'b' value: '", result, "'}}");
}

class TensorFlowGraph : public testing::Test {
 protected:
  static inline const std::string floats_type = attribute("dtype", "type: DT_FLOAT");

  /// The graph has the placeholder x.
  Model load(const std::string& nodes, const Runtime& runtime = plain_runtime(),
             const LoadOptions& options = {}) const {
    const std::string text = node("x", "Placeholder", {}, floats_type) + nodes;
    return runtime.load(folder.write("model.pbtxt", text), options);
  }

  static float y_of(const Model& model, float x) {
    return model.run({{"x", Tensor::of(x)}}, {.fetch = {"y"}}).at("y").scalar<float>();
  }

  TemporaryFolder folder;
};

}  // namespace opdock::test
