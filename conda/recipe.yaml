# rattler-build build --recipe conda/recipe.yaml --output-dir build-conda
# The libraries have the versions of environment.yml.
package:
  name: springbok
  version: 0.1.0

source:
  path: ..

build:
  script:
    - env -u PIP_NO_INDEX "$PREFIX/bin/python" -m pip install --no-deps --target schema -r sc2/requirements.txt
    - cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
      -DCMAKE_PREFIX_PATH="$PREFIX" -DSPRINGBOK_TESTS=OFF -DSPRINGBOK_CUDA=OFF
      -DSC2_SCHEMA="$PWD/schema"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - cmake =4.4.4
    - gxx_linux-64 =15.3.0
    - ninja =1.13.2
  host:
    - ale-py =0.9.1
    - cppzmq =4.11.0
    - giflib =5.2.2
    - libabseil =20260526.0
    - libboost-headers =1.91.0
    - libhwy =1.4.0
    - libprotobuf =7.35.1
    - libtorch ==2.14.1 cpu_mkl*
    - lz4-c =1.10.0
    - nlohmann_json =3.12.0
    - onednn ==3.13.4 omp*
    - pip
    - python =3.9
    - zeromq =4.3.5
    - zlib =1.3.2
  run:
    - ale-py =0.9.1
    - libtorch ==2.14.1 cpu_mkl*
    - onednn ==3.13.4 omp*
    - pip

tests:
  - script:
      - springbok --flagfile=configs/catch.flags --total_environment_frames=1e4

about:
  summary: An IMPALA actor-learner system
  license: Apache-2.0
  license_file: LICENSE
