find_package(Boost REQUIRED COMPONENTS filesystem)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(opdock_output_file STATIC files/output_file.cpp files/partial_file.cpp)
target_link_libraries(opdock_output_file PRIVATE opdock::sdk)

opdock_sources(sources src)
add_library(opdock_core SHARED ${sources})
add_library(opdock::core ALIAS opdock_core)
set_target_properties(opdock_core PROPERTIES OUTPUT_NAME opdock INSTALL_RPATH "")
target_include_directories(opdock_core PUBLIC include)
target_include_directories(opdock_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(opdock_core PUBLIC opdock::sdk
                      PRIVATE Boost::filesystem fmt::fmt yaml-cpp Threads::Threads ${CMAKE_DL_LIBS}
                              nlohmann_json::nlohmann_json opdock_output_file)
target_compile_definitions(opdock_core PRIVATE OPDOCK_VERSION="${PROJECT_VERSION}")
if(NOT OPDOCK_SANITIZE)
  target_link_options(opdock_core PRIVATE "LINKER:--no-undefined")
endif()
# It alone parses nlohmann-json, which compiles much sooner with little optimisation.
set_source_files_properties(src/weights_header.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                              COMPILE_OPTIONS -Og)

opdock_install(opdock_core lib)
