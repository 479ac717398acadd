# It links the objects that the backend has compiled, since the kernels take long to compile.
opdock_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(simd_test ${sources})
target_link_libraries(simd_test PRIVATE backend_cpu_simd)
target_compile_options(simd_test PRIVATE -O0)
set_target_properties(simd_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME simd_test COMMAND simd_test)

if(OPDOCK_SANITIZE)
  return() # The cross compiler is GCC, which lacks these options.
endif()
get_directory_property(options COMPILE_OPTIONS)
add_test(NAME simd_neon COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_neon ${highway_INCLUDEDIR}/hwy
                                ${CMAKE_CURRENT_BINARY_DIR}/neon ${options})
set_tests_properties(simd_neon PROPERTIES SKIP_RETURN_CODE 77 COST 60)
