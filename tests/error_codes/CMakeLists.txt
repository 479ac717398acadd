opdock_add_test(error_codes_test ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(error_codes_test PRIVATE opdock::toolkit mock_plugin_user)
target_compile_definitions(error_codes_test PRIVATE OPDOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(error_codes_test opdock_product)

# A test that needs what may be absent stands alone, so that ctest shows when it is skipped.
set_property(TEST error_codes_test PROPERTY ENVIRONMENT GTEST_FILTER=-SharedCases.*)
add_test(NAME error_codes_of_shared_cases COMMAND error_codes_test --gtest_filter=SharedCases.*)
set_property(TEST error_codes_of_shared_cases PROPERTY SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
