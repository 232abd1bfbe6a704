find_package(benchmark CONFIG REQUIRED)

add_executable(kernels_bench kernels_bench.cc workloads.cc)
target_link_libraries(kernels_bench PRIVATE springbok_model benchmark::benchmark)

if(SPRINGBOK_HAS_NVCC)
  include(gpu/target.cmake)
endif()
