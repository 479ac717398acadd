// A pass that turns log(1 + x) into log1p(x), which stays accurate where x is tiny.
#include <opdock/pattern.hpp>
#include <opdock/plugin.hpp>

namespace {

void use_log1p(opdock::Node node) {
  using namespace opdock::pattern;
  opdock::Value x;
  opdock::Value one;
  const bool found =
      match(node.output(), op("log", {op("add", {any(x), capture(one, number(1))})}));
  // A 1 that has axes could broadcast x to a higher rank.
  if (found && one.rank() == 0) {
    opdock::Graph::replace(node.output(), x.apply("log1p"));
  }
}

}  // namespace

OPDOCK_PLUGIN("acme_passes", "1.0.0", registry) {
  registry.pass("acme.log1p", {}, [](opdock::Graph graph) { graph.for_each_node(use_log1p); });
}
