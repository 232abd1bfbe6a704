# What builds the package.
name: springbok-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build
