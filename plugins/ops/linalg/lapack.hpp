// Calls to the LAPACK routines that OpenBLAS carries.
#pragma once

#include <cstddef>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/openblas.hpp>

namespace opdock::ops {

/// Fortran takes every argument by address.
template <class T>
const T* fortran_argument(const T& value) {
  return &value;
}
template <class T>
T* fortran_argument(T* array) {
  return array;
}

/// Passes the routine's arguments up to INFO, which is returned. Up to three of them may be
/// characters, whose lengths Fortran expects at the end.
template <class... Arguments>
int lapack(const char* routine, const Arguments&... arguments) {
  using Routine = void (*)(decltype(fortran_argument(arguments))..., int*, std::size_t, std::size_t,
                           std::size_t);
  int info = 0;
  OpenBlas::get().symbol<Routine>(routine)(fortran_argument(arguments)..., &info, 1, 1, 1);
  require(info >= 0, ErrorCode::internal, "LAPACK's ", routine, " refused argument ", -info);
  return info;
}

/// For a routine whose last arguments are WORK and LWORK; asks it first how much it needs.
template <class... Arguments>
int lapack_with_workspace(const char* routine, const Arguments&... arguments) {
  double wanted = 0;
  lapack(routine, arguments..., &wanted, -1);
  Buffer<double> workspace(static_cast<std::size_t>(wanted) + 1);
  return lapack(routine, arguments..., workspace.data(), static_cast<int>(workspace.size()));
}

}  // namespace opdock::ops
