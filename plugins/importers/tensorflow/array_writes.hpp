// A TensorArray's contents travel on its flow. TensorFlow keeps them behind the handle, so there a
// read also sees a write that only a control input puts before it.
#pragma once

#include <opdock/importing/expansion.hpp>

#include "flat_graph.hpp"

namespace opdock::tensorflow_import {

/// Repeats such writes on the flow of the read. Refuses the read if the border of a loop or the end
/// of a branch lies between them. Call it before the dataflow is structured.
void follow_array_writes(FlatGraph& graph, importing::Expansion& expansion);

}  // namespace opdock::tensorflow_import
