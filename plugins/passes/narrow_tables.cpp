// Widens only the rows that a lookup takes from a table of 16-bit floats, such as an embedding, so
// that the table stays 16 bits wide.
#include "passes.hpp"

namespace opdock::passes {

void keep_tables_narrow(Graph graph) {
  graph.for_each_node([&](Node node) {
    const Node cast = node.is("gather") ? node.input(0).producer() : Node();
    if (!cast.is("cast") || !is_half(cast.input(0).dtype()) ||
        cast.output().dtype() != DType::float32 || !cast.input(0).is_constant()) {
      return;
    }
    const Value rows =
        graph.add("gather", {cast.input(0), node.input(1)}, node.properties().properties());
    Graph::replace(node.output(), rows.apply("cast", {{"to", DType::float32}}));
  });
}

}  // namespace opdock::passes
