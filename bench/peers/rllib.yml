name: springbok-rllib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pip
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - pip:
      - ale-py==0.11.2
      - opencv-python-headless==4.11.0.86
      - ray[rllib]==2.61.0
