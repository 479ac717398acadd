// If, Case and While as the ops `if` and `loop`.
#pragma once

#include "graph_writer.hpp"

namespace opdock::tensorflow_import {

Values write_control_flow(const GraphWriter& writer, Graph graph, const FlatNode& node,
                          const Values& inputs);

}  // namespace opdock::tensorflow_import
