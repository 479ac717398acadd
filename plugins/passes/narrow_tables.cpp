// Widens only the rows that a lookup takes from a table of 16-bit floats, such as an embedding, so
// that the table stays 16 bits wide, and a loop that reads a row of an input does not widen it all.
#include "passes.hpp"

namespace opdock::passes {

void keep_tables_narrow(Graph graph) {
  graph.for_each_node([&](Node node) {
    const bool reads =
        node.is("gather") || node.is("gather_nd") || node.is("gather_elements") || node.is("slice");
    Node cast = reads ? node.input(0).producer() : Node();
    // A gradient's forward pass is widened twice.
    while (cast.is("cast") && cast.input(0).dtype() == cast.output().dtype()) {
      cast = cast.input(0).producer();
    }
    if (!cast.is("cast") || !is_half(cast.input(0).dtype()) ||
        cast.output().dtype() != DType::float32 || cast.input(0).producer()) {
      return;
    }
    Values inputs = node.inputs();
    inputs.front() = cast.input(0);
    const Value rows = graph.add(std::string(node.op()), inputs, node.properties().properties());
    Graph::replace(node.output(), rows.apply("cast", {{"to", DType::float32}}));
  });
}

}  // namespace opdock::passes
