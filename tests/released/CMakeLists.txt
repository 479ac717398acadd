# Each folder stands for what users of that release wrote and stored. Never edit one to make a test
# pass: change the product, or give it a migration.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB surfaces CONFIGURE_DEPENDS */surface.json)
foreach(surface IN LISTS surfaces)
  cmake_path(GET surface PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  add_test(NAME release_${release}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_release.py
                   $<TARGET_FILE:opdock_cli> ${folder})
endforeach()
