# LAPACK is opened at run time, and only when an op needs it: see opdock/kernels/openblas.hpp.
opdock_builtin_plugin(ops_linalg ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ops_linalg PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(ops_linalg opdock_blas)
