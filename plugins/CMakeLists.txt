# Each folder with a plugin.cpp is one plugin: ops/nn is ops_nn, and dialects/onnx is dialect_onnx.
# One that needs more than the SDK has its own CMakeLists.txt.
file(GLOB entries CONFIGURE_DEPENDS */*/plugin.cpp */plugin.cpp)
foreach(entry IN LISTS entries)
  cmake_path(GET entry PARENT_PATH folder)
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${folder})
    string(REPLACE "dialects/onnx_ml" "ops_ml" name ${name}) # the name that configs know it by
    string(REPLACE "dialects/" "dialect_" name ${name})
    string(REPLACE "/" "_" name ${name})
    opdock_builtin_plugin(${name} ${folder})
  endif()
endforeach()
