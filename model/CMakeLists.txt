add_library(springbok_model STATIC compute.cc dnnl_context.cc dnnl_program.cc dnnl_torso.cc
            encoder.cc input.cc lstm.cc matrix_rate.cc network.cc parameters.cc plan.cc pointers.cc
            policy.cc reader.cc script.cc staging.cc tape.cc torch_torso.cc value_head.cc)
target_link_libraries(springbok_model PUBLIC springbok_common springbok_kernels libtorch
                                      PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX)
if(TORCH_CUDA_LIBRARY)
  target_link_libraries(springbok_model PRIVATE springbok_cuda)
endif()
set_source_files_properties(script.cc PROPERTIES COMPILE_OPTIONS
                            "-isystem${TORCH_INCLUDE_DIR}/torch/csrc/api/include")
