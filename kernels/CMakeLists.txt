# Highway's files include themselves.
set(CMAKE_UNITY_BUILD OFF)

add_library(springbok_kernels STATIC simd/backend.cc simd/convolution.cc simd/embedding.cc
                                     simd/input.cc simd/loss.cc simd/lstm.cc simd/mlp.cc
                                     simd/optimizer.cc simd/sampling.cc)
target_link_libraries(springbok_kernels PUBLIC hwy::hwy)

if(SPRINGBOK_HAS_NVCC)
  add_subdirectory(cuda)
endif()
