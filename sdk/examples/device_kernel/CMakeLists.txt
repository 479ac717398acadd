cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(device_kernel LANGUAGES CXX)

find_package(opdock REQUIRED)
opdock_add_plugin(device_kernel device_kernel.cpp)
