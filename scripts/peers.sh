# shellcheck shell=bash
# Sourced after common.sh: installs the other tools that tests run, in "$peers/env".

peers=$(realpath -m "${build_dir:?}/peers")
pins=(tests/peers/environment.yml tests/peers/requirements.txt)

install_peers() {
  if ! have micromamba; then
    note "The peers need Python 3.10 and a CPU build of PyTorch, which come from conda-forge." \
      "Install micromamba, and run this again."
    exit 1
  fi
  note "Installing the peers in $peers"
  rm -rf "$peers"
  micromamba create --quiet --yes --no-rc --no-pyc --root-prefix "$peers/cache" \
    --prefix "$peers/env" --file "${pins[0]}"
  # SpikingJelly asks for Python 3.11, and the parts in use run on 3.10.
  "$peers/env/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
    --ignore-requires-python --root-user-action ignore --no-deps -r "${pins[1]}"
  rm -rf "$peers/cache"
  cat "${pins[@]}" >"$peers/pins"
}

# Installs Ranvier there with pip, unless no source has changed since it last did.
install_package() {
  local stamp=$peers/package cuda=OFF wheel
  # ccache finds what the main build has compiled only for a folder of the same depth.
  wheel=$(realpath -m "$build_dir")-wheel
  mkdir -p "$wheel"
  local unrelated=(-name .git -o -name tests -o -samefile "$build_dir" -o -samefile "$wheel")
  if [[ -e $stamp && -z $(find . \( "${unrelated[@]}" \) -prune -o -newer "$stamp" -print -quit) ]]; then
    return
  fi
  # Without a GPU, the CUDA module would only take time.
  if nvidia-smi -L &>/dev/null; then cuda=ON; fi
  touch "$stamp.new"
  CMAKE_BUILD_PARALLEL_LEVEL=${jobs:?} "$peers/env/bin/python" -I -m pip install --quiet --no-deps \
    --disable-pip-version-check --root-user-action ignore --force-reinstall \
    -C build-dir="$wheel" -C cmake.define.SNN_CUDA=$cuda .
  mv "$stamp.new" "$stamp"
}

cat "${pins[@]}" | cmp -s - "$peers/pins" || install_peers
