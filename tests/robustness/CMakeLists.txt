opdock_add_test(robustness_test ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(robustness_test PRIVATE OPDOCK_DIGITS="${PROJECT_SOURCE_DIR}/examples/digits")
add_dependencies(robustness_test opdock_product)
