# The toolchain and libraries that scripts/build installs.
name: springbok
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ale-py=0.9.1
  - benchmark=1.9.5
  - ccache=4.14
  - cmake=4.4.4
  - cppzmq=4.11.0
  - cxx-compiler=2.0.0
  - giflib=5.2.2
  - gmock=1.17.0
  - gtest=1.17.0
  - gxx=15.3.0
  - libabseil=20260526.0
  - libboost-headers=1.91.0
  - libhwy=1.4.0
  - libprotobuf=7.35.1
  - libtorch=2.14.1=cpu_mkl*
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
