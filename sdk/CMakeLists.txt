# The SDK for the plugins of this tree. Others get it from cmake/opdockConfig.cmake.

add_library(opdock_sdk INTERFACE)
add_library(opdock::sdk ALIAS opdock_sdk)
target_include_directories(opdock_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_compile_features(opdock_sdk INTERFACE cxx_std_20)

include(cmake/OpdockPlugin.cmake)
