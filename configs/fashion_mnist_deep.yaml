# Fashion-MNIST by direct coding: the first convolution gets the pixels at each of four steps.
# Debian and Ubuntu have the images: sudo apt install dataset-fashion-mnist
input: {shape: [1, 28, 28], steps: 4, mean: 0.286, deviation: 0.353}

neuron: {model: plif, surrogate: arctan, detach_reset: true}

layers:
  - {type: conv, channels: 128, kernel: 3, padding: 1, norm: batch}
  - {type: conv, channels: 128, kernel: 3, padding: 1, norm: batch}
  - {type: max_pool, kernel: 2}
  - {type: conv, channels: 256, kernel: 3, padding: 1, norm: batch}
  - {type: conv, channels: 256, kernel: 3, padding: 1, norm: batch}
  - {type: max_pool, kernel: 2}
  - {type: conv, channels: 256, kernel: 3, padding: 1, norm: batch}
  - {type: dropout, probability: 0.3}
  - {type: dense, size: 10, bias: 0, neuron: {model: none}}

data:
  path: /usr/share/datasets/fashion-mnist
  images: {encoding: direct}
  train: train-images-idx3-ubyte.gz
  test: t10k-images-idx3-ubyte.gz
  validation_fraction: 0.05

training:
  epochs: 40
  batch: 128
  augment: {crop_padding: 2, flip_x: 0.5, cutout: 10, cutout_probability: 0.5}
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: adamw, learning_rate: 0.002, weight_decay: 0.05}
  schedule: {type: cosine}
