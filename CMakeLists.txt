cmake_minimum_required(VERSION 3.25)
project(springbok VERSION 0.1.0 LANGUAGES CXX)

option(SPRINGBOK_TESTS "Build the tests and the kernel benchmarks" ON)
option(SPRINGBOK_CUDA "Use nvcc and LibTorch's CUDA where they are found" ON)
option(SPRINGBOK_ATARI "Build the Atari module, which links the GPL-2.0 ALE" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Headers take most of the compiler's time, so files are compiled together. A name that is private
# to one file must therefore be the only one in its library. -DCMAKE_UNITY_BUILD=OFF compiles each alone.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files at once")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the path with empty entries, each of which means the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>")
include_directories("${PROJECT_SOURCE_DIR}")
include_directories(SYSTEM "${PROJECT_BINARY_DIR}")

include(cmake/sanitize.cmake)

# Each folder is a library that links only what it may use.
foreach(folder common proto kernels gpu envs sc2 levels config model actors store learner launch
               results check app)
  add_subdirectory(${folder})
endforeach()

springbok_skip_thread_sanitizer(springbok_kernels springbok_model springbok_envs springbok_sc2
                                sc2_schema)
include(cmake/install.cmake)

if(SPRINGBOK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
