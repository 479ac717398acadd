opdock_add_test(backends_integer_test ${CMAKE_CURRENT_SOURCE_DIR})

add_executable(integer_kernels_test kernels/check.cpp)
target_compile_options(integer_kernels_test PRIVATE -O0)
set_target_properties(integer_kernels_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                      ${PROJECT_BINARY_DIR}/tests)
add_test(NAME integer_kernels_test COMMAND integer_kernels_test)

foreach(program backends_integer_test integer_kernels_test)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/backends/cpu)
  target_link_libraries(${program} PRIVATE backend_cpu_integer_kernels)
endforeach()

if(OPDOCK_SANITIZE)
  return() # The cross compiler is GCC, which lacks these options.
endif()
get_directory_property(options COMPILE_OPTIONS)
add_test(NAME integer_kernels_neon COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/check_neon
                                           ${CMAKE_CURRENT_BINARY_DIR} ${options})
set_tests_properties(integer_kernels_neon PROPERTIES SKIP_RETURN_CODE 77)
