find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)

# A process can register the names onnx.* only once, and a host may need them for its own messages.
# So the classes are generated from ONNX's schema under a package of our own, and for the lite
# runtime, which registers nothing and loads in a fifth of the time.
file(READ ${ONNX_SCHEMA} schema)
string(REGEX REPLACE "\noption optimize_for[^;]*;" "" schema "${schema}")
string(REPLACE "\npackage onnx;"
               "\npackage opdock.onnx_import.proto;\noption optimize_for = LITE_RUNTIME;" schema
               "${schema}")
file(CONFIGURE OUTPUT onnx_model.proto CONTENT "@schema@" @ONLY)
configure_file(onnx_values.proto onnx_values.proto COPYONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONNX_SCHEMA})
add_custom_command(
  OUTPUT onnx_model.pb.cc onnx_model.pb.h onnx_values.pb.cc onnx_values.pb.h
  COMMAND protobuf::protoc --cpp_out=. onnx_model.proto onnx_values.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx_model.proto ${CMAKE_CURRENT_BINARY_DIR}/onnx_values.proto)

# A library of its own, so that its headers count as system ones and are not linted.
add_library(onnx_messages OBJECT onnx_model.pb.cc onnx_values.pb.cc)
target_include_directories(onnx_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(onnx_messages PUBLIC protobuf::libprotobuf-lite)
target_compile_options(onnx_messages PRIVATE -O1 -w)
set_target_properties(onnx_messages PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

opdock_builtin_plugin(importers_onnx ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(importers_onnx PRIVATE onnx_messages)

# The generated headers are most of the work of compiling, so they are read once.
set_target_properties(importers_onnx PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
