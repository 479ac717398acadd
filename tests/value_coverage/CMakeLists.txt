find_package(yaml-cpp REQUIRED)

add_library(op_recorder OBJECT op_recorder.cpp)
target_include_directories(op_recorder PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(op_recorder PRIVATE opdock::core GTest::gtest)
target_compile_options(op_recorder PRIVATE -O0)

opdock_add_test(value_coverage_test ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(value_coverage_test PROPERTIES SOURCES value_coverage_test.cpp)
target_link_libraries(value_coverage_test PRIVATE op_recorder yaml-cpp)
target_compile_definitions(value_coverage_test PRIVATE OPDOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                       OPDOCK_VALUE_LOGS="${OPDOCK_VALUE_LOGS}")
add_dependencies(value_coverage_test opdock_product)
# Asking ctest for this test alone runs the value tests first.
set_tests_properties(value_coverage_test PROPERTIES FIXTURES_REQUIRED value_tests
                                                    SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
