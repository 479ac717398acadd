add_executable(op_reference op_reference.cpp)
target_link_libraries(op_reference PRIVATE opdock::core)
target_compile_options(op_reference PRIVATE -O0)
set_target_properties(op_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(page ${PROJECT_SOURCE_DIR}/docs/ops.md)
add_custom_target(
  update_op_reference
  COMMAND op_reference > ops.md
  COMMAND ${CMAKE_COMMAND} -E copy ops.md ${page})
add_dependencies(update_op_reference opdock_product)

add_test(NAME op_reference_is_current COMMAND sh -c "\"$0\" | diff \"$1\" -"
                                              $<TARGET_FILE:op_reference> ${page})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME docs_links COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_links.py)
