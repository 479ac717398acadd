# The program replaces malloc, as a sanitizer does too.
if(OPDOCK_SANITIZE OR OPDOCK_SANITIZE_THREADS)
  return()
endif()

opdock_add_test(allocations_test ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(allocations_test PRIVATE OPDOCK_DIGITS="${PROJECT_SOURCE_DIR}/examples/digits")
add_dependencies(allocations_test opdock_product)
