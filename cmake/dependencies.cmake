find_package(Threads REQUIRED)
find_package(GIF REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(cppzmq CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(dnnl CONFIG REQUIRED)

# Only Boost's headers are needed, and they may come without Boost's CMake package.
find_path(BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE "${BOOST_INCLUDE_DIR}")

find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
add_library(lz4::lz4 UNKNOWN IMPORTED)
set_target_properties(lz4::lz4 PROPERTIES IMPORTED_LOCATION "${LZ4_LIBRARY}"
                                          INTERFACE_INCLUDE_DIRECTORIES "${LZ4_INCLUDE_DIR}")

# LibTorch is found by its files. Its own CMake package rewrites the global CUDA flags, and asks
# for development packages that a wheel does not bring.
set(TORCH_ROOT "" CACHE PATH "LibTorch's folder, or the torch folder of a wheel")
find_path(TORCH_INCLUDE_DIR ATen/ATen.h HINTS "${TORCH_ROOT}/include" REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu HINTS "${TORCH_ROOT}/lib" REQUIRED)
cmake_path(GET TORCH_CPU_LIBRARY PARENT_PATH torch_lib_dir)
find_library(TORCH_C10_LIBRARY c10 PATHS "${torch_lib_dir}" NO_DEFAULT_PATH REQUIRED)
if(SPRINGBOK_CUDA)
  find_library(TORCH_CUDA_LIBRARY torch_cuda PATHS "${torch_lib_dir}" NO_DEFAULT_PATH NO_CACHE)
endif()

# A wheel also has headers of its own protobuf and oneDNN, which must not hide the ones we link.
set(torch_headers "${PROJECT_BINARY_DIR}/libtorch")
file(MAKE_DIRECTORY "${torch_headers}")
foreach(folder ATen c10 caffe2 torch)
  file(CREATE_LINK "${TORCH_INCLUDE_DIR}/${folder}" "${torch_headers}/${folder}" SYMBOLIC)
endforeach()

add_library(libtorch INTERFACE)
target_include_directories(libtorch SYSTEM INTERFACE "${torch_headers}"
                                                     "${torch_headers}/torch/csrc/api/include")
target_link_libraries(libtorch INTERFACE "${TORCH_CPU_LIBRARY}" "${TORCH_C10_LIBRARY}")
