# The interpreter for the tests and benchmarks. ALE's package holds the toolchain's own at 3.9.
name: springbok-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pip
  - python=3.11
