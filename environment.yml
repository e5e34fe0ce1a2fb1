# All that building Ranvier needs, without root. See docs/install.md.
# For a machine with no GPU, leave out the last three lines.
name: ranvier
channels: [conda-forge, nodefaults]
dependencies:
  - gcc_linux-64=13
  - gxx_linux-64=13
  - cmake>=3.26
  - ninja
  - pkg-config
  - cli11
  - eigen=3.4
  - flatbuffers
  - fmt
  - giflib
  - gmock
  - gtest
  - hdf5
  - libarchive
  - libcurl
  - libiconv
  - liblzf
  - libmatio
  - libjpeg-turbo
  - libpng
  - libsndfile
  - libutf8proc
  - lz4-c
  - nlohmann_json
  - onednn=3.*=omp*
  - openmpi
  - openssl
  - pugixml
  - soxr
  - yaml-cpp
  - zlib
  - zstd
  - python=3.12
  - pip
  - cuda-version=12
  - cuda-nvcc
  - libcublas-dev
  - cudnn=9
