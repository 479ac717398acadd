# opdock::core brings the toolkit, but only to a program that uses it.
cmake_minimum_required(VERSION 3.25)
project(core_target LANGUAGES CXX)

find_package(opdock REQUIRED)
foreach(name with_toolkit without_toolkit)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE opdock::core)
endforeach()
