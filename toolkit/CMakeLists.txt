# libopdock_toolkit.so. It uses the core's public API alone, as any program could.

find_package(nlohmann_json REQUIRED)

add_library(opdock_output_file STATIC files/output_file.cpp files/partial_file.cpp)
target_link_libraries(opdock_output_file PRIVATE opdock::sdk)

opdock_sources(sources safetensors)
add_library(opdock_toolkit SHARED ${sources})
add_library(opdock::toolkit ALIAS opdock_toolkit)
set_target_properties(opdock_toolkit PROPERTIES INSTALL_RPATH $ORIGIN)
target_include_directories(opdock_toolkit PUBLIC include PRIVATE .)
target_link_libraries(opdock_toolkit PUBLIC opdock::core PRIVATE nlohmann_json::nlohmann_json
                                                                 opdock_output_file)
target_compile_options(opdock_toolkit PRIVATE -Og)

opdock_install(opdock_toolkit lib)
