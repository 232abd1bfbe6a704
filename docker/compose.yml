# docker compose -f docker/compose.yml up --scale actor=8
# FLAGS holds the run's flags, and ROMS is a folder of Atari ROMs. The volume `runs` keeps the run, so
# the same command resumes it. TARGET=cuda builds that image, and gives the learner a GPU.
name: springbok

x-springbok: &springbok
  image: &image ${IMAGE:-springbok:${TARGET:-latest}}
  pull_policy: never
  depends_on: {key: {condition: service_completed_successfully}}

services:
  # This one alone builds or pulls the image, for all.
  key:
    image: *image
    build: {context: .., dockerfile: docker/Dockerfile, target: "${TARGET:-cpu}"}
    entrypoint: [sh, -c, "test -e /keys/key || springbok keygen /keys/key"]
    volumes: ["keys:/keys"]

  learner:
    <<: *springbok
    extends: {file: devices.yml, service: "${TARGET:-cpu}"}
    command: >-
      --job_name=learner --task=0 --learner_address=0.0.0.0:8000 --key_file=/keys/key
      --logdir=/runs/${RUN:-run} ${FLAGS:---flagfile=configs/catch.flags}
    volumes: ["keys:/keys:ro", "runs:/runs"]
    restart: on-failure:3
    shm_size: 1gb
    stop_grace_period: 30s

  actor:
    <<: *springbok
    # An actor loads a level or a model that is code only if its own flags name it.
    command: >-
      ${FLAGS:---flagfile=configs/catch.flags}
      --job_name=actor --learner_address=${LEARNER:-learner}:8000 --key_file=/keys/key
    volumes: ["keys:/keys:ro", "${ROMS:-roms}:/roms:ro"]
    restart: on-failure:10
    deploy: {replicas: 2}

volumes:
  keys:
  roms:
  runs:
