# Only the toolkit's headers are needed: the libraries are opened when the backend starts.
find_program(OPDOCK_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
cmake_path(GET OPDOCK_NVCC PARENT_PATH toolkit_programs)
cmake_path(GET toolkit_programs PARENT_PATH toolkit)
find_path(OPDOCK_CUDA_HEADERS cublasLt.h HINTS ${toolkit}/include)
find_path(OPDOCK_CUDNN_HEADERS cudnn_graph.h HINTS ${toolkit}/include)
find_library(OPDOCK_NVRTC nvrtc HINTS ${toolkit} PATH_SUFFIXES lib64 lib)
if(NOT OPDOCK_CUDA_HEADERS OR NOT OPDOCK_CUDNN_HEADERS OR NOT OPDOCK_NVRTC)
  message(STATUS "The cuda backend is not built: it needs the CUDA toolkit and cuDNN 9")
  return()
endif()

opdock_builtin_plugin(backend_cuda ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(backend_cuda SYSTEM PRIVATE ${OPDOCK_CUDA_HEADERS}
                                                       ${OPDOCK_CUDNN_HEADERS})
target_link_libraries(backend_cuda PRIVATE opdock_gpu ${CMAKE_DL_LIBS})
# It only plans and queues work, so it is compiled for a quick build, in one batch.
target_compile_options(backend_cuda PRIVATE -O1)
set_target_properties(backend_cuda PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# The libraries are looked for in this toolkit too, after LD_LIBRARY_PATH.
cmake_path(GET OPDOCK_NVRTC PARENT_PATH toolkit_libraries)
set_target_properties(backend_cuda PROPERTIES INSTALL_RPATH ${toolkit_libraries})
