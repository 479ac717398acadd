#include <dlfcn.h>

#include "parts.hpp"
#include "unlocked_call.hpp"

namespace opdock::python {
namespace {

/// Both live as long as the process.
struct ErrorTypes {
  PyObject* error = nullptr;
  PyObject* stopped = nullptr;
};

void translate_error(const std::exception_ptr& thrown, void* payload) {
  const auto& types = *static_cast<const ErrorTypes*>(payload);
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // The exception of a signal's handler, such as KeyboardInterrupt, is what stopped the run.
    if (PyErr_Occurred() == nullptr) {
      PyErr_SetObject(dynamic_cast<const Stopped*>(&error) != nullptr ? types.stopped : types.error,
                      nb::cast(std::string(error.what())).ptr());
    }
  }
}

void bind_errors(nb::module_& module) {
  static ErrorTypes types;
  types.error = PyErr_NewExceptionWithDoc("opdock.Error", "Every failure that opdock reports.",
                                          PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(types.error);
  types.stopped = PyErr_NewExceptionWithDoc(
      "opdock.Stopped", "A run was cancelled or passed its deadline.", types.error, nullptr);
  module.attr("Stopped") = nb::handle(types.stopped);
  nb::register_exception_translator(translate_error, &types);
}

std::string library_file() {
  Dl_info library{};
  require(dladdr(detail::core_host_table(), &library) != 0, "cannot find libopdock's file");
  return library.dli_fname;
}

}  // namespace
}  // namespace opdock::python

NB_MODULE(_native, module) {
  using namespace opdock::python;
  // What daemon threads hold at exit is no leak.
  nb::set_leak_warnings(false);
  bind_errors(module);
  guard_forks_and_exit();
  module.def("version", [] { return std::string(opdock::version()); });
  module.def("library_file", library_file);
  bind_tensors(module);
  bind_dlpack(module);
  bind_config(module);
  bind_model(module);
  bind_factory(module);
  bind_runtime(module);
  bind_training(module);
  bind_comparison(module);
}
