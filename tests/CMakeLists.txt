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

# Makes a test count towards tests/value_coverage, which then runs after it and reads its log.
set(OPDOCK_VALUE_LOGS ${CMAKE_CURRENT_BINARY_DIR}/value_logs)
file(REMOVE_RECURSE ${OPDOCK_VALUE_LOGS})
file(MAKE_DIRECTORY ${OPDOCK_VALUE_LOGS})
function(opdock_log_tested_ops name)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT OPDOCK_VALUE_LOG=${OPDOCK_VALUE_LOGS}/${name})
  set_property(TEST ${name} PROPERTY FIXTURES_SETUP value_tests)
  if(TARGET ${name})
    target_link_libraries(${name} PRIVATE op_recorder)
  endif()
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
