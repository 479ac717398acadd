opdock_add_test(random_sessions_test ${CMAKE_CURRENT_SOURCE_DIR})
