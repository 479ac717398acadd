opdock_add_test(core_tests ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
target_sources(core_tests PRIVATE ${sources} ${PROJECT_SOURCE_DIR}/core/src/base/cgroup.cpp)
target_include_directories(core_tests PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(core_tests PRIVATE mock_plugin_user)
target_compile_definitions(core_tests PRIVATE OPDOCK_CORE_SOURCES="${PROJECT_SOURCE_DIR}/core")
# These need a process that has started no thread, and one that has opened no plugin.
set_property(TEST core_tests PROPERTY ENVIRONMENT GTEST_FILTER=-Affinity.*:UnopenedPlugin.*)
add_test(NAME core_affinity COMMAND core_tests --gtest_filter=Affinity.*)
add_test(NAME core_unopened_plugin COMMAND core_tests --gtest_filter=UnopenedPlugin.*)

add_test(
  NAME linkage
  COMMAND
    ${CMAKE_COMMAND} -DCORE=$<TARGET_FILE:opdock_core>
    -DPLUGIN_FOLDER=${PROJECT_BINARY_DIR}/lib/opdock/plugins -DNM=${CMAKE_NM}
    -DOBJDUMP=${CMAKE_OBJDUMP} -P ${CMAKE_CURRENT_SOURCE_DIR}/linkage.cmake)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME includes_follow_the_layers
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.py)
add_test(NAME lazy_plugins
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/registry/check_lazy_plugins.py
                 ${PROJECT_BINARY_DIR} $<TARGET_FILE:mock_rival>)
