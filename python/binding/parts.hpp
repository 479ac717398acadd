// The parts of the module opdock._native, which python/opdock/_native.pyi declares.
#pragma once

#include "casters.hpp"

namespace opdock::python {

/// A model, and the name that begins its errors.
struct TitledModel {
  Model model;
  std::string title;
};

void bind_tensors(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_config(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_model(nb::module_& module);
void bind_factory(nb::module_& module);

Config config_from_fields(const nb::dict& fields);

}  // namespace opdock::python
