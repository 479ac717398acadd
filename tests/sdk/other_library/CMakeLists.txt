cmake_minimum_required(VERSION 3.25)
project(other_library LANGUAGES CXX)

find_package(opdock 0.1 REQUIRED)
string(APPEND CMAKE_CXX_FLAGS " -stdlib=libc++")

add_library(code OBJECT other_library.cpp)
target_link_libraries(code PRIVATE opdock::sdk)
set_target_properties(code PROPERTIES POSITION_INDEPENDENT_CODE ON)

# As the package links a plugin, and as a build that knows nothing of it would.
opdock_add_plugin(static $<TARGET_OBJECTS:code>)
add_library(shared MODULE $<TARGET_OBJECTS:code>)
set_target_properties(static PROPERTIES LIBRARY_OUTPUT_DIRECTORY static)
set_target_properties(shared PROPERTIES LIBRARY_OUTPUT_DIRECTORY shared)
