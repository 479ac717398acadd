opdock_add_test(passes_test ${CMAKE_CURRENT_SOURCE_DIR})
