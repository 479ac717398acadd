opdock_add_test(control_group_test ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(control_group_test PRIVATE ${PROJECT_SOURCE_DIR}/core/src/control_group.cpp)
target_include_directories(control_group_test PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
