# What scripts/test --cluster needs, beside the Debian packages in packages.txt.
name: springbok-cluster
channels:
  - conda-forge
  - nodefaults
dependencies:
  - docker-compose=5.5.1
  - etcd=3.4.16
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - kubernetes-server=1.34.3
  - openmpi=5.0.11
