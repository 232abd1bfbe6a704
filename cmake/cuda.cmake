# Turns the CUDA language on wherever a working nvcc is found. The kernels then go into a module,
# which the program loads if its LibTorch has CUDA too.
if(SPRINGBOK_CUDA)
  if(NOT DEFINED CMAKE_CUDA_HOST_COMPILER AND NOT DEFINED ENV{CUDAHOSTCXX})
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}" CACHE FILEPATH "nvcc's host compiler")
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(SPRINGBOK_CUDA AND CMAKE_CUDA_COMPILER)
  # Turing to Hopper, and PTX for what comes after.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPUs to compile for")
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(SPRINGBOK_HAS_NVCC ON)
elseif(TORCH_CUDA_LIBRARY OR DEFINED ENV{SPRINGBOK_REQUIRE_NVCC})
  message(FATAL_ERROR "The CUDA kernels are needed, but no nvcc works with ${CMAKE_CXX_COMPILER}. "
                      "-DSPRINGBOK_CUDA=OFF builds for the CPU alone.")
else()
  message(STATUS "No working nvcc: the CUDA kernels are not compiled")
endif()
