cmake_minimum_required(VERSION 3.25)
project(device_kernel LANGUAGES CXX)

set(OPDOCK_SDK ${CMAKE_CURRENT_SOURCE_DIR}/../.. CACHE PATH "opdock's sdk folder")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(${OPDOCK_SDK} opdock_sdk EXCLUDE_FROM_ALL)
opdock_add_plugin(device_kernel device_kernel.cpp)
