cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(log1p_pass LANGUAGES CXX)

find_package(opdock REQUIRED)
opdock_add_plugin(log1p_pass log1p_pass.cpp)
