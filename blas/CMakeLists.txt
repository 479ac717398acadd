# libopdock_blas.so: a private copy of OpenBLAS, for the cpu backend and the linalg ops.
#
# The shared OpenBLAS has one thread count for the whole process, which a host program needs for
# itself, and it retries for ever when it cannot map a buffer. So the static one is linked here, with
# the functions of hooks.cpp in place of some of its own, and only these routines are exported.
set(routines cblas_sgemm cblas_dgemm dtrsm_ dgetrf_ dgetrs_ dpotrf_ dgeqrf_ dorgqr_ dgesvd_ dsyev_
             dgtsv_ dgelss_)
set(hooks openblas_num_threads_env blas_memory_alloc blas_memory_free malloc getenv dgetf2_k dpotf2_L
          dlasr_)

find_library(OPENBLAS_ARCHIVE libopenblas.a REQUIRED)
find_library(GFORTRAN_LIBRARY NAMES libgfortran.so.5 gfortran REQUIRED)

add_library(opdock_blas MODULE hooks.cpp)
target_link_libraries(opdock_blas PRIVATE opdock::sdk ${OPENBLAS_ARCHIVE} ${GFORTRAN_LIBRARY})

list(JOIN routines "; " exports)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: opdock_blas_attach; ${exports}; local: *; };\n")
list(TRANSFORM routines PREPEND "LINKER:--undefined=")
list(TRANSFORM hooks PREPEND "LINKER:--wrap=")
# -Bsymbolic keeps its routines from calling those of a BLAS that the host has loaded.
target_link_options(
  opdock_blas PRIVATE ${routines} ${hooks} "LINKER:-Bsymbolic,--as-needed,-z,noexecstack"
  "SHELL:-Xlinker \"--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map\"")
if(NOT OPDOCK_SANITIZE)
  target_link_options(opdock_blas PRIVATE "LINKER:--no-undefined")
endif()

set_target_properties(opdock_blas PROPERTIES INSTALL_RPATH "" UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY
                                             ${PROJECT_BINARY_DIR}/lib/opdock)
opdock_install(opdock_blas lib/opdock)
