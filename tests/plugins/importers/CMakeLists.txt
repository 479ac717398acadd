opdock_add_plugin(steps_example ${PROJECT_SOURCE_DIR}/sdk/examples/steps_importer/steps_importer.cpp)
target_compile_options(steps_example PRIVATE -O0)

opdock_add_test(importers_test ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(importers_test PRIVATE opdock::toolkit mock_plugin_user)
target_compile_definitions(importers_test PRIVATE OPDOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  OPDOCK_STEPS_PLUGIN="$<TARGET_FILE:steps_example>")
add_dependencies(importers_test opdock_product steps_example)

# A test that needs what may be absent stands alone, so that ctest shows when it is skipped.
set_property(TEST importers_test PROPERTY ENVIRONMENT GTEST_FILTER=-SharedCases.*)
add_test(NAME shared_cases_from_memory COMMAND importers_test --gtest_filter=SharedCases.*)
set_property(TEST shared_cases_from_memory PROPERTY SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

opdock_add_test_folders()
