# The tables are valid calls of most ops, from which tests/hostile_ops starts too.
file(GLOB tables CONFIGURE_DEPENDS *_cases.cpp)
add_library(gradient_cases OBJECT ${tables})
target_include_directories(gradient_cases PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(gradient_cases PRIVATE opdock::core)
target_compile_options(gradient_cases PRIVATE -O0)

opdock_add_test(gradients_test ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(gradients_test PROPERTIES SOURCES "gradient_check.cpp;gradient_tables.cpp")
target_link_libraries(gradients_test PRIVATE gradient_cases)
add_dependencies(gradients_test opdock_product)
opdock_log_tested_ops(gradients_test)
