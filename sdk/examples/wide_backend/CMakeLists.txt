cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(wide_backend LANGUAGES CXX)

find_package(opdock REQUIRED)
opdock_add_plugin(wide_backend wide_backend.cpp)
