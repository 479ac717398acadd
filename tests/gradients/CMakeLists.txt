opdock_add_test(gradients_test ${CMAKE_CURRENT_SOURCE_DIR})
add_dependencies(gradients_test opdock_product)
