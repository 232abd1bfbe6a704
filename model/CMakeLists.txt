add_library(springbok_model STATIC compute.cc dnnl_context.cc dnnl_program.cc dnnl_torso.cc
            encoder.cc fused_network.cc gpu_loader.cc graph_cache.cc input.cc lstm.cc matrix_rate.cc network.cc
            parallel.cc parameters.cc plan.cc pointers.cc policy.cc products.cc published_weights.cc reader.cc
            residual_stacks.cc script.cc script_graph.cc staging.cc tape.cc torch_torso.cc value_head.cc)
target_link_libraries(springbok_model PUBLIC springbok_common springbok_kernels libtorch
                                      PRIVATE DNNL::dnnl OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} rt)
if(SPRINGBOK_HAS_NVCC)
  add_dependencies(springbok_model springbok_gpu)
endif()
