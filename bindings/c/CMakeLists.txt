# libopdock_c.so. It uses the public API of the core and the toolkit alone, as any program could.

opdock_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(opdock_c SHARED ${sources})
add_library(opdock::c ALIAS opdock_c)
target_include_directories(opdock_c PUBLIC include)
target_link_libraries(opdock_c PUBLIC opdock::sdk PRIVATE opdock::toolkit)
target_compile_definitions(opdock_c PRIVATE OPDOCK_VERSION="${PROJECT_VERSION}")

# Hidden visibility alone would still export the standard library's templates.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(opdock_c PRIVATE "SHELL:-Xlinker \"--version-script=${exports}\"")
set_target_properties(opdock_c PROPERTIES INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports}
                                          UNITY_BUILD_BATCH_SIZE 0)
if(NOT OPDOCK_SANITIZE)
  target_link_options(opdock_c PRIVATE "LINKER:--no-undefined")
endif()
opdock_install(opdock_c lib)
