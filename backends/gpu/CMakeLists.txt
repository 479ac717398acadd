# What the CUDA and OpenCL backends share: see device.hpp.
opdock_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
opdock_sources(op_sources ${CMAKE_CURRENT_SOURCE_DIR}/ops)
add_library(opdock_gpu STATIC ${sources} ${op_sources})
target_include_directories(opdock_gpu PUBLIC ${PROJECT_SOURCE_DIR}/backends)
target_link_libraries(opdock_gpu PUBLIC opdock::sdk)
# It only plans and queues work, so it is compiled for a quick build.
target_compile_options(opdock_gpu PRIVATE -O1)
set_target_properties(opdock_gpu PROPERTIES UNITY_BUILD_BATCH_SIZE 10)
