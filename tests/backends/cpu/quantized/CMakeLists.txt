opdock_add_test(cpu_quantized_test ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cpu_quantized_test PRIVATE backend_cpu_quantized_kernels)

add_executable(quantized_kernels_test microkernels/check.cpp)
target_link_libraries(quantized_kernels_test PRIVATE backend_cpu_quantized_kernels)
target_compile_options(quantized_kernels_test PRIVATE -O0)
set_target_properties(quantized_kernels_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                        ${PROJECT_BINARY_DIR}/tests)
add_test(NAME quantized_kernels_test COMMAND quantized_kernels_test)

if(OPDOCK_SANITIZE)
  return() # The cross compiler is GCC, which lacks these options.
endif()
get_directory_property(options COMPILE_OPTIONS)
add_test(NAME quantized_kernels_neon COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/microkernels/check_neon
                                             ${CMAKE_CURRENT_BINARY_DIR} ${options})
set_tests_properties(quantized_kernels_neon PROPERTIES SKIP_RETURN_CODE 77)
