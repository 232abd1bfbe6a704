# What tests/requirements.txt is installed on top of. PyPI's torch would bring 3 GB of CUDA.
name: springbok-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pip
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
