# What scripts/fuzz compiles with.
name: springbok-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=22.1.0
  - compiler-rt=22.1.0
