# What the peers in requirements.txt import. Lava needs Python 3.10 and NumPy 1, and this build of
# PyTorch has neither CUDA nor MKL, which makes it a small download.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - h5py=3.16.0
  - matplotlib-base=3.10
  - networkx=2.8.7
  - numpy=1.26.4
  - pip
  - pytest=9
  - pytorch=2.10.0=cpu_generic*
  - requests
  - scipy=1.15.2
  - tqdm
