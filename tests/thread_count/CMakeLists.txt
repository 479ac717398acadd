opdock_add_test(thread_count_test ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(thread_count_test PRIVATE ${PROJECT_SOURCE_DIR}/backends/cpu/thread_count.cpp)
target_include_directories(thread_count_test PRIVATE ${PROJECT_SOURCE_DIR}/backends/cpu)
