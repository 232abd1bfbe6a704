# Copies the shared libraries that an installed tree needs into it, all but the C library's and the
# GPU driver's. `cmake --install build --component libraries` runs this after the plain install.
# The component `wheel` leaves out what pip's torch brings, which it looks for beside the package.
cmake_policy(VERSION 3.25)
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
find_program(patchelf patchelf REQUIRED)

set(left_out c m dl rt pthread util resolv cuda nvidia-ml)
set(rpath "$ORIGIN/../lib")
if(CMAKE_INSTALL_COMPONENT STREQUAL "wheel")
  list(APPEND left_out torch_cpu c10 gomp nccl)
  string(APPEND rpath ":$ORIGIN/../../../torch/lib")
else()
  set(opened mkl_core mkl_intel_lp64 mkl_intel_thread mkl_gnu_thread mkl_def mkl_mc3 mkl_avx* mkl_vml_*
             cudnn* nvrtc* caffe2_nvrtc torch_cuda torch_cuda_linalg)
  list(TRANSFORM opened REPLACE ".+" "${torch_lib_dir}/lib\\0.so*")
endif()
# No file says that it needs these: they are opened by name while the program runs.
file(GLOB opened ${opened} ${opened_by_atari})

list(JOIN left_out "|" left_out)
file(GLOB programs "${prefix}/bin/springbok" "${prefix}/lib/springbok_*")
file(GLOB modules "${prefix}/lib/libspringbok_*.so")
file(GET_RUNTIME_DEPENDENCIES
     EXECUTABLES ${programs} MODULES ${modules} ${opened}
     RESOLVED_DEPENDENCIES_VAR linked CONFLICTING_DEPENDENCIES_PREFIX conflicts
     DIRECTORIES "${torch_lib_dir}"
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(${left_out}))\\.so")
foreach(name IN LISTS conflicts_FILENAMES)
  list(GET conflicts_${name} 0 first)
  list(APPEND linked "${first}")
endforeach()

foreach(library IN LISTS linked opened)
  file(REAL_PATH "${library}" real)
  cmake_path(GET library FILENAME name)
  cmake_path(GET real FILENAME real_name)
  if(CMAKE_INSTALL_COMPONENT STREQUAL "wheel")
    # A wheel has no links.
    execute_process(COMMAND "${strip}" --strip-unneeded -o "${prefix}/lib/${name}" "${real}"
                    COMMAND_ERROR_IS_FATAL ANY)
    continue()
  endif()
  # A library with two names must stay one file, or it would be loaded twice.
  file(COPY "${real}" DESTINATION "${prefix}/lib")
  if(NOT name STREQUAL real_name)
    file(CREATE_LINK "${real_name}" "${prefix}/lib/${name}" SYMBOLIC)
  endif()
endforeach()

# With the toolchain's folder still on this path, a missing library would show only on another machine.
foreach(file IN LISTS programs modules)
  execute_process(COMMAND "${patchelf}" --force-rpath --set-rpath "${rpath}" "${file}"
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
