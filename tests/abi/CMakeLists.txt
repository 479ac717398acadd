# v1/abi.h and plugin/ stand for binaries that others have shipped. Never edit them to make a test
# pass: change the host.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME abi_layout
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layout.py ${CMAKE_C_COMPILER}
                 ${CMAKE_CURRENT_SOURCE_DIR}/v1/abi.h ${PROJECT_SOURCE_DIR}/sdk/include/opdock/abi.h)

# It does not use opdock_add_plugin, so today's headers are not on its include path.
file(GLOB sources CONFIGURE_DEPENDS plugin/*.c)
add_library(frozen_plugin MODULE ${sources})
set_target_properties(frozen_plugin PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY
                                                                          ${CMAKE_CURRENT_BINARY_DIR})

opdock_add_test(abi_test ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(abi_test PRIVATE OPDOCK_FROZEN_PLUGIN="$<TARGET_FILE:frozen_plugin>")
add_dependencies(abi_test frozen_plugin)
