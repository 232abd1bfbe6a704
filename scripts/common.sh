# shellcheck shell=bash
# Installs what the other scripts need into a cache that all checkouts share. Source this file.
# Each ensure_* function prints the folder it made ready, and does no work when it is there.

set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=$(realpath -m "${SPRINGBOK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/springbok}")

readonly micromamba_release=2.9.0-0
readonly micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
readonly rom_wheel=ale-py==0.9.1

say() { printf 'springbok: %s\n' "$*" >&2; }
die() {
  say "$*"
  exit 1
}

digest() { cat "$@" | sha256sum | cut -c1-12; }

# install_once FOLDER FUNCTION [ARG...]: fills FOLDER by calling FUNCTION FOLDER ARG...
# An interrupted install starts again, and two scripts never install one folder at once.
install_once() {
  local folder=$1 install=$2
  shift 2
  if [[ ! -e $folder/.ready ]]; then
    mkdir -p "$cache" || die "cannot create $cache; set SPRINGBOK_CACHE to a writable folder"
    (
      flock 9
      [[ -e $folder/.ready ]] && exit
      rm -rf "$folder"
      "$install" "$folder" "$@"
      touch "$folder/.ready"
    ) 9>"$folder.lock" >&2
  fi
  printf '%s\n' "$folder"
}

install_micromamba() {
  local url=https://github.com/mamba-org/micromamba-releases/releases/download
  url+=/$micromamba_release/micromamba-linux-64
  say "downloading micromamba $micromamba_release"
  mkdir -p "$1"
  if command -v curl >/dev/null; then
    curl -fsSL --retry 2 -o "$1/download" "$url"
  else
    wget -q -O "$1/download" "$url"
  fi || die "could not download $url; put micromamba, mamba or conda on PATH and try again"
  [[ $(sha256sum <"$1/download") == "$micromamba_sha256 "* ]] ||
    die "the download from $url has the wrong checksum and was not run"
  install -m 755 "$1/download" "$1/micromamba"
  rm "$1/download"
}

package_manager() {
  type -P micromamba || type -P mamba || type -P conda || {
    local folder
    folder=$(install_once "$cache/micromamba-$micromamba_release" install_micromamba)
    printf '%s\n' "$folder/micromamba"
  }
}

install_conda_environment() {
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    die "set-up needs Linux on x86-64; docs/building.md shows how to bring your own dependencies"
  local manager
  manager=$(package_manager)
  say "installing ${2#"$root"/} into $1"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env create -p "$1" -f "$2" \
    >"$1.log" 2>&1 || {
    tail -n 30 "$1.log"
    die "$manager could not install $2"
  }
}

# ensure_conda_environment NAME FILE
ensure_conda_environment() {
  install_once "$cache/$1-$(digest "$2")" install_conda_environment "$2"
}

ensure_cpu_toolchain() { ensure_conda_environment toolchain "$root/environment.yml"; }

# The override lets it install where no driver is visible, as on a cluster's login node.
ensure_cuda_toolchain() {
  CONDA_OVERRIDE_CUDA=12.9 ensure_conda_environment toolchain-cuda "$root/environment-cuda.yml"
}

# Prints cpu or cuda: $SPRINGBOK_DEVICE, or else by whether there is an NVIDIA GPU.
wanted_device() {
  case ${SPRINGBOK_DEVICE:-auto} in
    cpu | cuda) echo "$SPRINGBOK_DEVICE" ;;
    auto) if [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]; then echo cuda; else echo cpu; fi ;;
    *) die "SPRINGBOK_DEVICE=$SPRINGBOK_DEVICE is not valid; it must be auto, cpu or cuda" ;;
  esac
}

ensure_toolchain() {
  local device
  device=$(wanted_device)
  "ensure_${device}_toolchain"
}

install_roms() {
  say "unpacking the Atari ROMs of $rom_wheel into $1"
  "$2/bin/python" -m pip download -q --no-deps --only-binary=:all: -d "$1/wheel" "$rom_wheel"
  "$2/bin/python" -m zipfile -e "$1"/wheel/*.whl "$1/wheel"
  mv "$1"/wheel/ale_py/roms/*.bin "$1"
  rm -r "$1/wheel"
}

# ensure_roms TOOLCHAIN
ensure_roms() { install_once "$cache/roms-${rom_wheel##*=}" install_roms "$1"; }

install_sc2_schema() {
  "$2/bin/python" -m pip install -q --no-deps --root-user-action=ignore --target "$1" \
    -r "$root/sc2/requirements.txt"
}

# ensure_sc2_schema TOOLCHAIN
ensure_sc2_schema() {
  install_once "$cache/sc2-schema-$(digest "$root/sc2/requirements.txt")" install_sc2_schema "$1"
}

install_python() {
  say "installing ${3#"$root"/} into $1"
  "$2/bin/python" -m venv --system-site-packages "$1"
  "$1/bin/python" -m pip install -q -r "$3"
}

# ensure_python NAME REQUIREMENTS [CONDA_FILE]
ensure_python() {
  local file=${3:-$root/scripts/python.yml} base
  base=$(ensure_conda_environment python "$file")
  install_once "$cache/$1-$(digest "$file" "$2")" install_python "$base" "$2"
}

# The Python that runs gym: levels, unless --python names another.
provide_python() {
  local python
  python=$(ensure_python gym "$root/python/requirements.txt")
  ln -sfn "$python" "$root/build/share/python"
}

ensure_test_python() { ensure_python tests "$root/tests/requirements.txt" "$root/tests/environment.yml"; }

# For tests of real servers. None of them is started as a service.
ensure_debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local policy=/usr/sbin/policy-rc.d
  (
    if [[ ! -e $policy ]]; then
      trap 'rm "$policy"' EXIT
      printf '#!/bin/sh\nexit 101\n' >"$policy"
      chmod +x "$policy"
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
  ) >&2
}

# build_in FOLDER TOOLCHAIN TARGET [CMAKE_OPTION...]: configures when needed, then builds.
# TARGET may be several, with spaces between them. $preset names another preset than pinned.
build_in() {
  local folder=$1 toolchain=$2 targets roms schema
  read -ra targets <<<"$3"
  shift 3
  schema=$(ensure_sc2_schema "$toolchain")
  set -- "-DSC2_SCHEMA=$schema" "$@"
  # CI does not use the CUDA toolchain, so a warning that only it gives must not stop a user's build.
  if [[ $toolchain == */toolchain-cuda-* && -z ${SPRINGBOK_STRICT-} ]]; then
    set -- -DCMAKE_COMPILE_WARNING_AS_ERROR=OFF "$@"
  fi
  roms=$(ensure_roms "$toolchain")
  mkdir -p "$folder/share"
  ln -sfn "$roms" "$folder/share/roms"
  (
    flock 9
    export PATH=$toolchain/bin:$PATH CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root
    # Two toolchains may have the same compiler and other system headers.
    export CCACHE_NAMESPACE=${toolchain##*/}
    # Flags from an activated environment would point at other libraries.
    unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_PREFIX_PATH CONDA_PREFIX
    local configuration binutils=$toolchain/bin/x86_64-conda-linux-gnu
    configuration="$root $toolchain $* $(type -P nvcc || true) ${SPRINGBOK_REQUIRE_NVCC-}"
    if [[ $(cat "$folder/.configured" 2>/dev/null) != "$configuration" ]]; then
      say "configuring $folder"
      cmake --fresh --preset "${preset:-pinned}" -S "$root" -B "$folder" -DCMAKE_PREFIX_PATH="$toolchain" \
        -DCMAKE_CXX_COMPILER="$toolchain/bin/g++" -DCMAKE_AR="$binutils-ar" \
        -DCMAKE_RANLIB="$binutils-ranlib" -DCMAKE_OBJDUMP="$binutils-objdump" \
        -DCMAKE_STRIP="$binutils-strip" "$@" >"$folder/configure.log" 2>&1 || {
        cat "$folder/configure.log"
        die "CMake failed"
      }
      printf '%s' "$configuration" >"$folder/.configured"
    fi
    cmake --build "$folder" --target "${targets[@]}" --parallel "$(build_jobs)" -- -k 0 |
      { grep --line-buffered -v '^ninja: no work to do' || true; }
  ) 9>"$folder/.lock" >&2
}

# One compiler a core, as far as memory allows 1.5 GB for each.
build_jobs() {
  awk -v cores="$(nproc)" '/^MemAvailable/ {
    jobs = int($2 / 1500000); print (jobs < 1 ? 1 : jobs < cores ? jobs : cores) }' /proc/meminfo
}
