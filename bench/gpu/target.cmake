cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH bench)
add_executable(gpu_check "${bench}/gpu/gpu_check.cc" "${bench}/workloads.cc"
               "${bench}/../tests/support/cuda_shim.cc" "${bench}/../tests/support/shim_kernels.cc")
target_link_libraries(gpu_check PRIVATE springbok_cuda)
set_target_properties(gpu_check PROPERTIES UNITY_BUILD OFF)
