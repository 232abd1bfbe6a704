# shellcheck shell=bash
# Builds what a wheel holds, against PyPI's torch. Source this file.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly nccl_wheel=nvidia-nccl-cu13==2.28.9

# environment.yml with nvcc, and without LibTorch.
ensure_wheel_toolchain() {
  local list file
  list=$(grep -v libtorch "$root/environment.yml")
  list+=$(printf '\n  - %s' cuda-cudart-static=13.0 cuda-nvcc-impl=13.0)
  mkdir -p "$cache"
  file=$cache/toolchain-wheel-$(digest <<<"$list").yml
  [[ -s $file ]] || printf '%s\n' "$list" >"$file"
  ensure_conda_environment toolchain-wheel "$file"
}

install_torch() {
  say "unpacking torch $3 into $1"
  "$2/bin/python" -m pip install -q --no-deps --no-compile --root-user-action=ignore --target "$1" \
    --only-binary=:all: --python-version=3.12 "torch==$3" "$nccl_wheel" ||
    die "pip could not fetch torch $3"
}

# build_for_wheel TARGETS TORCH_VERSION ATARI: builds in build-wheel, and prints the toolchain.
build_for_wheel() {
  local toolchain torch
  toolchain=$(ensure_wheel_toolchain)
  torch=$(install_once "$cache/torch-$2" install_torch "$toolchain" "$2")
  # Torch came without NVIDIA's libraries, which only a running program needs.
  build_in "$root/build-wheel" "$toolchain" "$1" "-DTORCH_ROOT=$torch/torch" "-DSPRINGBOK_ATARI=$3" \
    "-DCMAKE_CUDA_COMPILER=$toolchain/bin/nvcc" -DCMAKE_COMPILE_WARNING_AS_ERROR=OFF \
    "-DCMAKE_CUDA_ARCHITECTURES=75-real;80-real;90-real;100-real;120" \
    -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined
  printf '%s\n' "$toolchain"
}

# stage_wheel FOLDER TORCH_VERSION ATARI: fills the folder, and prints the toolchain.
stage_wheel() {
  local toolchain component
  toolchain=$(build_for_wheel springbok "$2" "$3")
  rm -rf "$1"
  for component in Unspecified wheel; do
    # shellcheck disable=SC2031
    PATH=$toolchain/bin:$PATH cmake --install "$root/build-wheel" --prefix "$1" --strip \
      --component "$component" >/dev/null
  done
  printf '%s\n' "$2" >"$1/share/torch-version"
  printf '%s\n' "$toolchain"
}
