cmake_minimum_required(VERSION 3.25)
project(opdock VERSION 0.1.0 LANGUAGES C CXX)

option(OPDOCK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(OPDOCK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(OPDOCK_SANITIZE "Build with ASan, UBSan and libFuzzer's coverage; needs Clang" OFF)

include(cmake/BuildSettings.cmake)

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(backends/cpu)
add_subdirectory(backends/gpu)
add_subdirectory(backends/opencl)
add_subdirectory(backends/cuda)
add_subdirectory(cli)
add_subdirectory(examples/digits)
set_target_properties(classify_digits PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY
                                                                 ${PROJECT_BINARY_DIR}/examples)
include(cmake/ProductTarget.cmake)
include(cmake/InstallLayout.cmake)
include(cmake/DebianPackage.cmake)
add_subdirectory(python)

if(OPDOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
