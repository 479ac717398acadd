add_library(opdock_call_loops MODULE EXCLUDE_FROM_ALL call_loops.cpp)
target_link_libraries(opdock_call_loops PRIVATE opdock::c)
set_target_properties(opdock_call_loops PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR}/tests)
add_dependencies(opdock_call_loops opdock_product)
