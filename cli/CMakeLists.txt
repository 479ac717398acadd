find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

# NumPy's file formats, which the examples and tests read too.
opdock_sources(sources arrays)
add_library(opdock_arrays STATIC ${sources})
target_include_directories(opdock_arrays PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}
                                                ${PROJECT_SOURCE_DIR}/core/files)
target_link_libraries(opdock_arrays PUBLIC opdock::core opdock_output_file PRIVATE PkgConfig::LIBZIP)

opdock_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
opdock_sources(training_sources training)
add_executable(opdock_cli ${sources} ${training_sources})
target_link_libraries(opdock_cli PRIVATE opdock_arrays CLI11::CLI11 nlohmann_json::nlohmann_json)
# One batch parses CLI11 and one nlohmann-json. Neither has a hot loop, and both compile much
# sooner with little optimisation.
set_target_properties(opdock_cli PROPERTIES OUTPUT_NAME opdock UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(opdock_cli PRIVATE -Og)
set_source_files_properties(
  main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
                                                    OPDOCK_VERSION="${PROJECT_VERSION}")

opdock_install(opdock_cli bin)
