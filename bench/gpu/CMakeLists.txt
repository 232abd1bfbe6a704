# The CUDA kernels and their check alone: this needs no library and no network.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "GPUs to compile for")
project(springbok_gpu_check LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
include_directories(../..)
add_subdirectory(../../kernels/cuda kernels)
include(target.cmake)
