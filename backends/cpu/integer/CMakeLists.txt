# A library of its own, so that its batches and the rest of the backend's do not rebuild each other.
opdock_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(backend_cpu_integer OBJECT ${sources})
set_target_properties(backend_cpu_integer PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(backend_cpu_integer PRIVATE ..)
target_link_libraries(backend_cpu_integer PRIVATE opdock::sdk)

# A fused multiply-add would round differently from the two ops that it replaces.
add_library(backend_cpu_integer_kernels OBJECT vector/kernels.cpp)
target_compile_options(backend_cpu_integer_kernels PRIVATE -ffp-contract=off)
