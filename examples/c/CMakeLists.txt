cmake_minimum_required(VERSION 3.25)
project(argmax LANGUAGES C)

find_package(opdock REQUIRED)
add_executable(argmax argmax.c)
target_compile_features(argmax PRIVATE c_std_99)
target_link_libraries(argmax PRIVATE opdock::c)
