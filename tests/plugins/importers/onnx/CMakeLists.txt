find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

opdock_add_test(onnx_importer_tests ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(
  onnx_importer_tests PRIVATE mock_plugin_user protobuf::libprotobuf
                         $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
add_dependencies(onnx_importer_tests importers_onnx importers_tensorflow)

add_test(NAME pytorch_exports COMMAND opdock_cli check ${CMAKE_CURRENT_SOURCE_DIR}/exports)
