# Fashion-MNIST's 70,000 images, moving before a simulated event camera. Debian and Ubuntu have them:
#   sudo apt install dataset-fashion-mnist
input: {shape: [2, 32, 32], dt_ms: 2.5, steps: 12}

neuron: {model: lif, tau_voltage_ms: 5}

layers:
  - {type: conv, channels: 32, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: dense, size: 256}
  - {type: dropout, probability: 0.2}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  path: /usr/share/datasets/fashion-mnist
  images: {encoding: camera}
  train: train-images-idx3-ubyte.gz
  test: t10k-images-idx3-ubyte.gz

training:
  epochs: 20
  batch: 128
  initial_rate: 0.05
  augment: {shift: 1, drop: 0.05}
  loss: {type: cross_entropy}
  optimizer: {type: adamw, learning_rate: 0.002, weight_decay: 0.01}
  schedule: {type: cosine}
