find_package(Protobuf REQUIRED)
find_package(Snappy REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal) # for CRC32C

# A library of its own, so that its header counts as a system one and is not linted.
protobuf_generate_cpp(message_sources message_headers tensorflow_files.proto)
add_library(tensorflow_messages OBJECT ${message_sources})
target_include_directories(tensorflow_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tensorflow_messages PUBLIC protobuf::libprotobuf)
target_compile_options(tensorflow_messages PRIVATE -O1 -w)
set_target_properties(tensorflow_messages PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

opdock_builtin_plugin(importers_tensorflow ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(importers_tensorflow PRIVATE tensorflow_messages Snappy::snappy PkgConfig::ISAL)

# The generated header is most of the work of compiling, so it is read once. An import spends its
# time in libraries, so optimising harder would only lengthen the build.
set_target_properties(importers_tensorflow PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(importers_tensorflow PRIVATE $<$<CONFIG:Release>:-O1>)
