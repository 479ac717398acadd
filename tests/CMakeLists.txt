find_package(GTest REQUIRED)

# A GoogleTest program from the .cpp files of a folder; ctest runs it as one test. Tests spend
# their time in the product, so they are compiled without optimisation.
function(opdock_add_test name folder)
  opdock_sources(sources ${folder})
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE opdock::core GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Adds each subfolder of the current one that has a CMakeLists.txt.
function(opdock_add_test_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

opdock_add_test_folders()
