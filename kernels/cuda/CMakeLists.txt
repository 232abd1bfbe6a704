add_library(springbok_cuda STATIC backend.cu conv3x3.cu embedding.cu input.cu loss.cu lstm.cu
                                  optimizer.cu pool.cu)
target_link_libraries(springbok_cuda PUBLIC CUDA::cudart_static)
target_compile_definitions(springbok_cuda INTERFACE SPRINGBOK_CUDA_KERNELS)
