if(NOT SPRINGBOK_HAS_NVCC)
  return()
endif()

add_library(springbok_gpu MODULE module.cc recorder.cc)
# The symbols of LibTorch's CUDA library stay undefined, as the program loads that first. So this
# builds beside a LibTorch without CUDA too, which lacks only one header of settings.
target_link_libraries(springbok_gpu PRIVATE springbok_cuda libtorch)
target_compile_definitions(springbok_gpu PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
# LibTorch has a CUDA runtime of its own, which ours must neither hide nor be replaced by.
target_link_options(springbok_gpu PRIVATE -Wl,--exclude-libs,ALL)

# A wheel's NCCL is a package beside it.
set(nccl_wheel "${TORCH_ROOT}/../nvidia/nccl")
find_path(NCCL_INCLUDE_DIR nccl.h HINTS "${nccl_wheel}/include" ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY libnccl.so.2 HINTS "${nccl_wheel}/lib" "${CUDAToolkit_LIBRARY_DIR}")
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  target_sources(springbok_gpu PRIVATE nccl.cc)
  target_compile_definitions(springbok_gpu PRIVATE SPRINGBOK_NCCL)
  target_include_directories(springbok_gpu SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
  target_link_libraries(springbok_gpu PRIVATE "${NCCL_LIBRARY}")
else()
  message(STATUS "No NCCL: several learners will sum their gradients through host memory")
endif()
