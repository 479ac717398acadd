#include <opdock/plugin.hpp>

OPDOCK_PLUGIN("my_plugin", "0.1.0", registry) {
  registry.op("my_plugin.scaled_square", "scale * x^2, elementwise")
      .property("scale", 1.0)
      // The function takes one element of each input, and then the properties.
      .elementwise([](auto x, auto scale) { return scale * x * x; })
      // The rule builds the input's gradient from the output's, out of other ops.
      .gradient([](opdock::Backward& node) {
        return node.grad(0) * 2 * node.property<double>("scale") * node.input(0);
      })
      // A model's attributes fill the properties of the same names.
      .from("onnx", "my_plugin::ScaledSquare")
      .from("tensorflow", "MyPluginScaledSquare");
}
