# What compose.yml gives the learner, for each TARGET.
services:
  cpu: {}
  cuda:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
