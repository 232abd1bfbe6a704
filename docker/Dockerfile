# From the repository's root:
#   docker build -f docker/Dockerfile -t springbok .
#   docker build -f docker/Dockerfile -t springbok:cuda --target cuda .
# BASE is a Debian or Ubuntu image. No game is baked in: mount /roms, /dmlab and /sc2.
ARG BASE=debian:12-slim

FROM ${BASE} AS source
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl
WORKDIR /src
COPY . .

FROM source AS build-cpu
ARG SPRINGBOK_CACHE=/var/cache/springbok
RUN SPRINGBOK_DEVICE=cpu scripts/install /opt/springbok

FROM source AS build-cuda
ARG SPRINGBOK_CACHE=/var/cache/springbok
RUN SPRINGBOK_DEVICE=cuda scripts/install /opt/springbok

FROM ${BASE} AS runtime
# What a mounted game needs from the system, such as libosmesa6 and zip for DeepMind Lab.
ARG PACKAGES=""
RUN if [ -n "$PACKAGES" ]; then apt-get update \
      && apt-get install -y --no-install-recommends $PACKAGES && rm -r /var/lib/apt/lists; fi \
    && useradd --uid 10001 --create-home springbok \
    && install -d -o springbok /runs /keys
ENV PATH=/opt/springbok/bin:$PATH ALE_ROMS_DIR=/roms DMLAB_PATH=/dmlab SC2PATH=/sc2
USER 10001
WORKDIR /
ENTRYPOINT ["springbok"]

# The driver comes from the host, through NVIDIA's container toolkit.
FROM runtime AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-cuda /opt/springbok /opt/springbok

FROM runtime AS cpu
COPY --from=build-cpu /opt/springbok /opt/springbok
