# Copies the shared libraries that an installed tree needs into it, all but the C library's and the
# GPU driver's. `cmake --install build --component libraries` runs this after the plain install.
cmake_policy(VERSION 3.25)
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

# These are opened by name while the program runs.
set(opened mkl_core mkl_intel_lp64 mkl_intel_thread mkl_gnu_thread mkl_def mkl_mc3 mkl_avx* mkl_vml_*
           cudnn* nvrtc* caffe2_nvrtc torch_cuda_linalg)
list(TRANSFORM opened REPLACE ".+" "${torch_lib_dir}/lib\\0.so*")
file(GLOB opened ${opened})
file(GLOB modules "${prefix}/lib/libspringbok_*.so")
file(GET_RUNTIME_DEPENDENCIES
     EXECUTABLES "${prefix}/bin/springbok" MODULES ${modules} ${opened}
     RESOLVED_DEPENDENCIES_VAR linked CONFLICTING_DEPENDENCIES_PREFIX conflicts
     DIRECTORIES "${torch_lib_dir}"
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv|cuda|nvidia-ml))\\.so")
foreach(name IN LISTS conflicts_FILENAMES)
  list(GET conflicts_${name} 0 first)
  list(APPEND linked "${first}")
endforeach()

# A library with two names must stay one file, or it would be loaded twice.
foreach(library IN LISTS linked opened)
  file(REAL_PATH "${library}" real)
  cmake_path(GET library FILENAME name)
  cmake_path(GET real FILENAME real_name)
  file(COPY "${real}" DESTINATION "${prefix}/lib")
  if(NOT name STREQUAL real_name)
    file(CREATE_LINK "${real_name}" "${prefix}/lib/${name}" SYMBOLIC)
  endif()
endforeach()
