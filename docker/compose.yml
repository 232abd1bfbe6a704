# docker compose -f docker/compose.yml up --scale actor=8
# FLAGS holds the run's flags, and ROMS is a folder of Atari ROMs. The volume `runs` keeps the run, so
# the same command resumes it.
name: springbok

x-springbok: &springbok
  image: ${IMAGE:-springbok}
  build: {context: .., dockerfile: docker/Dockerfile, target: "${TARGET:-cpu}"}

services:
  key:
    <<: *springbok
    entrypoint: [sh, -c, "test -e /keys/key || springbok keygen /keys/key"]
    volumes: ["keys:/keys"]

  learner:
    <<: *springbok
    command: >-
      --job_name=learner --task=0 --learner_address=0.0.0.0:8000 --key_file=/keys/key
      --logdir=/runs/${RUN:-run} ${FLAGS:---flagfile=configs/catch.flags}
    depends_on: {key: {condition: service_completed_successfully}}
    volumes: ["keys:/keys:ro", "runs:/runs"]
    restart: on-failure:3
    shm_size: 1gb
    stop_grace_period: 30s

  actor:
    <<: *springbok
    command: --job_name=actor --learner_address=${LEARNER:-learner}:8000 --key_file=/keys/key
    depends_on: {key: {condition: service_completed_successfully}}
    volumes: ["keys:/keys:ro", "${ROMS:-roms}:/roms:ro"]
    restart: on-failure:10
    deploy: {replicas: 2}

volumes:
  keys:
  roms:
  runs:
