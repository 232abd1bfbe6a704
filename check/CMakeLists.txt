add_library(springbok_workloads STATIC workloads.cc)
target_link_libraries(springbok_workloads PUBLIC springbok_kernels)

add_library(springbok_check STATIC kernels.cc models.cc noise.cc runs.cc)
target_link_libraries(springbok_check PUBLIC springbok_actors springbok_launch
                      PRIVATE springbok_workloads)
target_compile_definitions(springbok_check PRIVATE SPRINGBOK_HAS_ATARI=$<BOOL:${SPRINGBOK_ATARI}>)
