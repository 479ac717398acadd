cmake_minimum_required(VERSION 3.25)
project(digits LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(opdock REQUIRED)
endif()
add_executable(classify_digits classify.cpp)
target_link_libraries(classify_digits PRIVATE opdock::toolkit)
