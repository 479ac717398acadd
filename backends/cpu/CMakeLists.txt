find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED libhwy)

# OpenBLAS is opened at run time, and only when a product needs it: see opdock/kernels/openblas.hpp.
opdock_builtin_plugin(backend_cpu ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(backend_cpu PRIVATE simd/kernels.cpp)
set_source_files_properties(simd/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(backend_cpu PRIVATE .)
target_include_directories(backend_cpu SYSTEM PRIVATE ${highway_INCLUDE_DIRS})
target_link_libraries(backend_cpu PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
add_dependencies(backend_cpu opdock_blas)

add_subdirectory(integer)
target_link_libraries(backend_cpu PRIVATE backend_cpu_integer backend_cpu_integer_kernels)
