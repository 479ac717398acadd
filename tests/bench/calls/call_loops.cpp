// Repeats a bound call of each runtime's C API, for from_c.py. Each returns the first error, or
// null.
#include <opdock/c_api.h>

#include <cstddef>

extern "C" OPDOCK_EXPORT opdock_error* repeat_opdock(opdock_session* session, std::size_t count) {
  opdock_error* error = nullptr;
  for (std::size_t call = 0; call < count && error == nullptr; ++call) {
    error = opdock_session_run(session, nullptr, nullptr, 0, nullptr, nullptr, 0, nullptr);
  }
  return error;
}

using RunWithBinding = void* (*)(void* session, const void* options, const void* binding);

extern "C" OPDOCK_EXPORT void* repeat_onnxruntime(RunWithBinding run, void* session,
                                                  const void* options, const void* even_binding,
                                                  const void* odd_binding, std::size_t count) {
  void* status = nullptr;
  for (std::size_t call = 0; call < count && status == nullptr; ++call) {
    status = run(session, options, call % 2 == 0 ? even_binding : odd_binding);
  }
  return status;
}
