# Each mock has a folder of its own, so that a test chooses which ones a runtime finds.
set(mock_root ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(mock_plugins)

function(opdock_add_mock name)
  opdock_add_plugin(mock_${name} ${ARGN})
  target_compile_options(mock_${name} PRIVATE -O0)
  set_target_properties(mock_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${mock_root}/${name})
  add_dependencies(mock_plugins mock_${name})
endfunction()

opdock_add_mock(ops ops.cpp)
opdock_add_mock(gradients gradients.cpp)
opdock_add_mock(state state.cpp)
opdock_add_mock(importer importer.cpp)
opdock_add_mock(pass pass.cpp)
opdock_add_mock(backends backends.cpp)
opdock_add_mock(third_party third_party.cpp)
opdock_add_mock(throwing throwing.cpp)
opdock_add_mock(rival rival.c)
opdock_add_mock(wrong_abi wrong_abi.c)
opdock_add_mock(no_entry no_entry.c)
opdock_add_mock(unresolved unresolved.c)
file(WRITE ${mock_root}/not_a_library/mock_not_a_library.so "This is no shared object.\n")

# A test program that loads the mocks links this, and finds them under OPDOCK_MOCK_PLUGINS.
add_library(mock_plugin_user INTERFACE)
target_compile_definitions(mock_plugin_user INTERFACE OPDOCK_MOCK_PLUGINS="${mock_root}")
add_dependencies(mock_plugin_user mock_plugins)
