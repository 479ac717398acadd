find_package(Protobuf REQUIRED)

add_custom_command(
  OUTPUT graph.pb.cc graph.pb.h onnx/onnx.pb.cc onnx/onnx.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}/messages --cpp_out=.
          graph.proto onnx/onnx.proto
  DEPENDS messages/graph.proto messages/onnx/onnx.proto)
add_library(own_classes OBJECT graph.pb.cc onnx/onnx.pb.cc)
target_include_directories(own_classes SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(own_classes PUBLIC protobuf::libprotobuf)
target_compile_options(own_classes PUBLIC -O0 PRIVATE -w)
set_target_properties(own_classes PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

add_library(own_messages MODULE messages/own_messages.cpp)
target_link_libraries(own_messages PRIVATE own_classes)
# It exports its classes, as a host's shared library would.
set_target_properties(
  own_classes own_messages PROPERTIES CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY
                                                                    ${CMAKE_CURRENT_BINARY_DIR})

opdock_add_test(hosts_test ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hosts_test PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(hosts_test PRIVATE OPDOCK_DIGITS="${PROJECT_SOURCE_DIR}/examples/digits"
                                              OWN_MESSAGES="$<TARGET_FILE:own_messages>")
add_dependencies(hosts_test opdock_product own_messages)
