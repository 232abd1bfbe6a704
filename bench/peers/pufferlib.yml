# bench/compare builds PufferLib itself on top of these.
name: springbok-pufferlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - numpy=1.26
  - pip
  - psutil
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - rich
  - rich-argparse
  - scipy
  - setuptools
  - pip:
      - envpool==0.8.4
      - gym==0.26.2
      - gymnasium==0.29.1
      - numpy<2
      - pyro-ppl==1.9.1
