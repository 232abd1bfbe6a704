image:
  name: springbok:latest
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names of Secrets that exist already.
  credentials: {}  # Or registry, username and password, from which the chart makes one.

run:
  enabled: true  # false installs only the pre-pull.
  flags:
    - --flagfile=configs/catch.flags
  # A Secret whose entry `key` is from springbok keygen. Without it the chart makes a key.
  keySecret: ""
  networkPolicy: true
  metricsFrom: []  # NetworkPolicy peers that may read port 9090, such as Prometheus.

learners:
  count: 1
  image: ""  # For the cuda target. Without it: image.name.
  interface: eth0
  graceSeconds: 60
  sharedMemory: 1Gi
  resources:  # For a GPU, add nvidia.com/gpu: 1 under limits.
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 16Gi}
  nodeSelector: {}
  tolerations: []

actors:
  count: 4  # May be changed while the run goes on.
  resources:
    requests: {cpu: "1", memory: 512Mi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []
  # For /roms, /dmlab or /sc2.
  volumes: []
  volumeMounts: []

# The run directory. It outlives the release.
storage:
  existingClaim: ""
  className: ""
  size: 20Gi

prePull:
  enabled: false
  concurrency: 4  # Nodes that pull at once. May be changed while they do.
  nodeSelector: {}
  tolerations: []
  nodes: 0  # How many nodes take such a Pod. 0 asks the cluster.
