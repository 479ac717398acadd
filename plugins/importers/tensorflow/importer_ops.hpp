// The ops that the importer itself puts in graphs.
#pragma once

#include <opdock/plugin.hpp>

namespace opdock::tensorflow_import {

void define_importer_ops(Registry& registry);

}  // namespace opdock::tensorflow_import
