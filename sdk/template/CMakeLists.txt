cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project("my_plugin" LANGUAGES CXX)

# The hint is the opdock that wrote this project. CMAKE_PREFIX_PATH chooses another.
find_package(opdock REQUIRED HINTS [[/usr/local]])

opdock_add_plugin(plugin plugin.cpp)
set_target_properties(plugin PROPERTIES OUTPUT_NAME "my_plugin")

enable_testing()
add_test(NAME check_plugin COMMAND opdock::cli check-plugin $<TARGET_FILE:plugin>)

# Runs opdock with the plugin, and expects its output to match a regular expression.
function(expect_output name pattern)
  add_test(NAME ${name} COMMAND opdock::cli ${ARGN} --plugin $<TARGET_FILE:plugin>
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

expect_output(values " 3, 12, 27\n" run example.pbtxt)
expect_output(gradient " 6, -12, 18\n" grad example.pbtxt --of y --wrt x)
expect_output(onnx_name "onnx +my_plugin::ScaledSquare\n" ops my_plugin.scaled_square)
