# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository, installs what is missing, and builds.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=${SNN_BUILD_DIR:-build}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}
native=OFF # Whether to build only for the processor and the GPU of this machine.
# pip would call the same compiler by another name, and ccache would then compile everything again.
export CXX=${CXX:-c++}

note() { printf '%s\n' "$@" >&2; }
have() { command -v "$1" >/dev/null; }

# install_packages NAME...: where apt cannot be used, says what is needed and carries on.
install_packages() {
  if ! have apt-get || ! have dpkg-query; then
    note "This system has no apt. Install its equivalents of these Debian packages:" "  $*"
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! have sudo; then
      note "Packages are missing and there is no sudo. As root, run:" \
        "  apt-get install ${missing[*]}"
      return
    fi
    as_root=(sudo)
  fi
  note "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The CUDA compiler that CMake found, or nothing.
configured_nvcc() {
  sed -n '/NOTFOUND/d; s/^CMAKE_CUDA_COMPILER:[A-Z]*=//p' "$build_dir/CMakeCache.txt"
}

# The CUDA Toolkit is large and tied to the driver, so installing it is left to the user.
advise_on_cuda() {
  if [[ -n $(configured_nvcc) ]] || have nvcc; then return; fi
  if [[ -e /dev/nvidiactl ]] || nvidia-smi -L &>/dev/null; then
    note "An NVIDIA GPU is present but nvcc is not, so this build is for the CPU only." \
      "To use the GPU, install NVIDIA's CUDA Toolkit 12 or 13 and run this again."
  fi
}

install_dependencies() {
  # An environment made from environment.yml has them all.
  if [[ -e ${CONDA_PREFIX:-/none}/include/utf8proc.h && -e $CONDA_PREFIX/include/CLI ]]; then return; fi
  install_packages g++ cmake ninja-build ccache libeigen3-dev libhdf5-dev libyaml-cpp-dev \
    libgtest-dev libgmock-dev libcli11-dev libfmt-dev nlohmann-json3-dev zlib1g-dev pkg-config \
    libarchive-dev libcurl4-openssl-dev libjpeg-dev liblz4-dev libpng-dev libssl-dev libutf8proc-dev libzstd-dev \
    libgif-dev liblzf-dev libmatio-dev libpugixml-dev libflatbuffers-dev flatbuffers-compiler \
    libsndfile1-dev libsoxr-dev libopenmpi-dev openmpi-bin libdnnl-dev
}

# configure [CMAKE ARGUMENT...]
configure() {
  install_dependencies
  local options=(-S . -B "$build_dir" -DSNN_NATIVE="$native" "$@")
  if [[ ! -e $build_dir/CMakeCache.txt ]]; then
    if have ninja; then options+=(-G Ninja); fi
  elif [[ -z $(configured_nvcc) ]]; then
    options+=(-U CMAKE_CUDA_COMPILER) # The toolkit may have been installed since.
  fi
  cmake "${options[@]}"
}

# build [TARGET...]: everything, by default.
build() {
  configure
  cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}"
  advise_on_cuda
}
