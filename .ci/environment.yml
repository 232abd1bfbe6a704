# The linters that scripts/lint installs.
name: springbok-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang=22.1.0
  - shellcheck=0.11.0
