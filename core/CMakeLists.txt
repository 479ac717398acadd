find_package(Boost REQUIRED COMPONENTS filesystem)
find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(opdock_core SHARED ${sources})
add_library(opdock::core ALIAS opdock_core)
set_target_properties(opdock_core PROPERTIES OUTPUT_NAME opdock INSTALL_RPATH "")
target_include_directories(opdock_core PUBLIC include PRIVATE src)
target_include_directories(opdock_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(opdock_core PUBLIC opdock::sdk
                      PRIVATE Boost::filesystem fmt::fmt yaml-cpp Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(opdock_core PRIVATE OPDOCK_VERSION="${PROJECT_VERSION}")
if(NOT OPDOCK_SANITIZE)
  target_link_options(opdock_core PRIVATE "LINKER:--no-undefined")
endif()

opdock_install(opdock_core lib)

add_executable(opdock_write_manifest tools/write_manifest.cpp)
target_link_libraries(opdock_write_manifest PRIVATE opdock::core)
target_compile_options(opdock_write_manifest PRIVATE -O0)
set_target_properties(opdock_write_manifest PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                       ${CMAKE_CURRENT_BINARY_DIR})
