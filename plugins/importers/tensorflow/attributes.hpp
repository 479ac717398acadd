// A node's attributes as the properties that mappings read.
#pragma once

#include <opdock/property.hpp>

#include "flat_graph.hpp"
#include "tensor_reader.hpp"

namespace opdock::tensorflow_import {

/// A type is its code, and a shape a list with -1 for unknown sizes. Left out are shapes of unknown
/// rank, attributes that start with "_", and those that only restate the inputs.
Properties properties_of(const FlatNode& node, const TensorReader& tensors,
                         importing::ExpansionBudget& expansion);

}  // namespace opdock::tensorflow_import
