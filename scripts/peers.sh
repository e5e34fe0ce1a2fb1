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
  "$peers/env/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
    --root-user-action ignore --no-deps -r "${pins[1]}"
  rm -rf "$peers/cache"
  cat "${pins[@]}" >"$peers/pins"
}

cat "${pins[@]}" | cmp -s - "$peers/pins" || install_peers
