find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

# NumPy's file formats, which the examples and tests read too.
opdock_sources(sources arrays)
add_library(opdock_arrays STATIC ${sources})
target_include_directories(opdock_arrays PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                                                ${PROJECT_SOURCE_DIR}/toolkit/files)
target_link_libraries(opdock_arrays PUBLIC opdock::toolkit opdock_output_file PRIVATE PkgConfig::LIBZIP)

add_executable(opdock_cli)
target_link_libraries(opdock_cli PRIVATE opdock_arrays CLI11::CLI11 nlohmann_json::nlohmann_json
                                         ${CMAKE_DL_LIBS})
set_target_properties(opdock_cli PROPERTIES OUTPUT_NAME opdock UNITY_BUILD_MODE GROUP)

function(opdock_add_cli_batch batch)
  foreach(folder IN LISTS ARGN)
    opdock_sources(sources ${folder})
    target_sources(opdock_cli PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${batch})
  endforeach()
endfunction()

# One batch parses CLI11 and one nlohmann-json. None has a hot loop, and all compile much sooner
# with little optimisation.
opdock_add_cli_batch(parsing parsing)
opdock_add_cli_batch(verbs ${CMAKE_CURRENT_SOURCE_DIR} training)
opdock_add_cli_batch(plugin_check plugin_check)
target_compile_options(opdock_cli PRIVATE -Og)

opdock_install(opdock_cli bin)
