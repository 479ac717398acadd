find_package(nlohmann_json REQUIRED)

opdock_add_plugin(faulty_pass faulty_pass/faulty_pass.cpp)
target_compile_options(faulty_pass PRIVATE -O0)
set_target_properties(faulty_pass PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                             ${CMAKE_CURRENT_BINARY_DIR}/faulty_pass)

opdock_add_plugin(examined_ops mocks/examined_ops.cpp)
opdock_add_plugin(mock_backend mocks/mock_backend.cpp)
# check-plugin must find these faults by itself.
target_compile_options(examined_ops PRIVATE -O0 -fno-sanitize=all)
target_compile_options(mock_backend PRIVATE -O1 -fno-sanitize=all)
opdock_add_plugin(odd_plugin mocks/odd_plugin.c)
opdock_add_plugin(linked_plugin mocks/odd_plugin.c)
target_link_libraries(linked_plugin PRIVATE "-Wl,--no-as-needed" opdock::core)
add_library(leaky_plugin MODULE mocks/odd_plugin.c)
target_link_libraries(leaky_plugin PRIVATE opdock::sdk)
set(mocks examined_ops mock_backend odd_plugin linked_plugin leaky_plugin)
set_target_properties(${mocks} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY
                                                    ${CMAKE_CURRENT_BINARY_DIR}/mocks)

opdock_add_test(cli_test ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cli_test PRIVATE opdock::toolkit PkgConfig::LIBZIP nlohmann_json::nlohmann_json)
target_compile_definitions(
  cli_test PRIVATE OPDOCK_PROGRAM="$<TARGET_FILE:opdock_cli>"
                   OPDOCK_DIGITS_PROGRAM="$<TARGET_FILE:classify_digits>"
                   OPDOCK_FAULTY_PASS="$<TARGET_FILE_DIR:faulty_pass>"
                   OPDOCK_CLI_MOCKS="${CMAKE_CURRENT_BINARY_DIR}/mocks"
                   CMAKE_PROGRAM="${CMAKE_COMMAND}" CTEST_PROGRAM="${CMAKE_CTEST_COMMAND}"
                   OPDOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(cli_test opdock_product faulty_pass ${mocks})
set_target_properties(cli_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# Tests that need what may be absent stand alone, so that ctest shows when they are skipped.
set_property(TEST cli_test PROPERTY ENVIRONMENT
                                    "GTEST_FILTER=-AddressSpace.*:InputCases.*:Graphviz.*:NewPluginProject.*")
add_test(NAME cli_input_cases COMMAND cli_test --gtest_filter=InputCases.*)
add_test(NAME cli_graphviz COMMAND cli_test --gtest_filter=Graphviz.*)
set_property(TEST cli_input_cases cli_graphviz PROPERTY SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

if(OPDOCK_SANITIZE)
  # The sanitizers' symbols would crowd out the export that the test looks for.
  set_target_properties(leaky_plugin PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
  # check-plugin must see the signal of a mock that crashes, and ASan would turn it into an exit.
  set_property(TEST cli_test PROPERTY ENVIRONMENT_MODIFICATION
                                      ASAN_OPTIONS=string_append::handle_abort=0:handle_segv=0)
else()
  # A sanitizer reserves terabytes of address space.
  add_test(NAME cli_address_space COMMAND cli_test --gtest_filter=AddressSpace.*)
  add_test(NAME cli_new_plugin_project COMMAND cli_test --gtest_filter=NewPluginProject.*)
endif()
