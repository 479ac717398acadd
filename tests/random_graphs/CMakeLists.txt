opdock_add_test(random_graphs_test ${CMAKE_CURRENT_SOURCE_DIR})
# Long runs would spend much of their time in the generator.
target_compile_options(random_graphs_test PRIVATE -O1)

# PoCL takes a second for each new kernel, and would compile it again for its group size.
add_test(NAME random_graphs_opencl COMMAND random_graphs_test)
set_property(TEST random_graphs_opencl PROPERTY ENVIRONMENT OPDOCK_GRAPHS_BACKEND=opencl
             OPDOCK_GRAPHS_COUNT=8 POCL_WORK_GROUP_SPECIALIZATION=0)
add_test(NAME random_graphs_cuda COMMAND random_graphs_test)
set_property(TEST random_graphs_cuda PROPERTY ENVIRONMENT OPDOCK_GRAPHS_BACKEND=cuda
             OPDOCK_GRAPHS_COUNT=100)
set_tests_properties(random_graphs_opencl random_graphs_cuda
                     PROPERTIES SKIP_REGULAR_EXPRESSION "this backend cannot start")
