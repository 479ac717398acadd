# Only the headers are needed: both libraries are opened when the backend starts.
find_path(OPDOCK_OPENCL_HEADERS CL/cl.h)
find_path(OPDOCK_CLBLAST_HEADERS clblast_c.h)
if(NOT OPDOCK_OPENCL_HEADERS OR NOT OPDOCK_CLBLAST_HEADERS)
  message(STATUS "The opencl backend is not built: it needs the headers of OpenCL and CLBlast")
  return()
endif()

opdock_builtin_plugin(backend_opencl ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(backend_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_include_directories(backend_opencl SYSTEM PRIVATE ${OPDOCK_OPENCL_HEADERS}
                                                         ${OPDOCK_CLBLAST_HEADERS})
target_link_libraries(backend_opencl PRIVATE opdock_gpu ${CMAKE_DL_LIBS})
