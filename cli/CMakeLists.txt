find_package(CLI11 REQUIRED)

add_executable(opdock_cli main.cpp)
target_include_directories(opdock_cli PRIVATE .)
target_link_libraries(opdock_cli PRIVATE opdock::toolkit opdock_output CLI11::CLI11 ${CMAKE_DL_LIBS})
set_target_properties(opdock_cli PROPERTIES OUTPUT_NAME opdock UNITY_BUILD_MODE GROUP)

# One batch parses CLI11 and one nlohmann-json. None has a hot loop, and all compile much sooner
# with little optimisation.
opdock_add_batch(opdock_cli parsing parsing)
opdock_add_batch(opdock_cli verbs verbs setup printing)
opdock_add_batch(opdock_cli plugin_check plugin_check)
set_source_files_properties(main.cpp PROPERTIES UNITY_GROUP verbs)
target_compile_options(opdock_cli PRIVATE -Og)

opdock_install(opdock_cli bin)
