# One program for all dialects, since each costs compile time.
opdock_add_test(dialects_test ${CMAKE_CURRENT_SOURCE_DIR}/*)
target_link_libraries(dialects_test PRIVATE mock_plugin_user)
add_dependencies(dialects_test opdock_product)
opdock_log_tested_ops(dialects_test)
