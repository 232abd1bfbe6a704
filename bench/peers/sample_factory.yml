name: springbok-sample-factory
channels:
  - conda-forge
  - nodefaults
dependencies:
  - numpy=1.26
  - pip
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - pip:
      - envpool==0.8.4
      - gymnasium==0.29.1
      - numpy<2
      - opencv-python==4.11.0.86
      - sample-factory==2.1.1
      - shimmy==1.3.0
