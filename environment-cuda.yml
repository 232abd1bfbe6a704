# What scripts/build installs in place of environment.yml when it finds an NVIDIA GPU.
name: springbok-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ale-py=0.9.1
  - benchmark=1.9.5
  - ccache=4.14
  - cmake=4.4.4
  - cppzmq=4.11.0
  - cuda-cudart-dev=12.9
  - cuda-cudart-static=12.9
  - cuda-nvcc=12.9
  - giflib=5.2.2
  - gmock=1.17.0
  - gtest=1.17.0
  - gxx=14
  - libabseil=20260107
  - libboost-headers=1.91.0
  - libcublas-dev=12.9
  - libcusolver-dev=11.7
  - libcusparse-dev=12.5
  - libhwy=1.4.0
  - libprotobuf=6.33
  - libtorch=2.10.0=cuda129_mkl*
  - lz4-c=1.10.0
  - ninja=1.13.2
  - nlohmann_json=3.12.0
  - onednn=3.13.4=omp*
  - patchelf=0.17.2
  - pip=25.2
  - python=3.9
  - sysroot_linux-64=2.28  # The oldest C library that a build runs on.
  - zeromq=4.3.5
  - zlib=1.3.2
