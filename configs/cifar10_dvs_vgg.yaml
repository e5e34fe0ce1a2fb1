# SpikingJelly's VGG for CIFAR10-DVS, with the TET loss, on 10 frames of each recording.
# NOT YET RUN on its data. Unlike SpikingJelly's recipe, it holds out a random tenth and not the
# first 100 recordings of each class, and it always shifts and never rotates.
input: {shape: [2, 48, 48], steps: 10, frames: by_count, resize_from: 128}

# The voltage keeps a quarter of itself at each step.
neuron: {model: sj_lif, tau: 1.3333333333, decay_input: false, detach_reset: true, surrogate: arctan}

parameters: {width: 64, dropout: 0.25}

blocks:
  unit:
    # For a variance of 2 / fan-out, the scale is sqrt(6 * input channels / channels).
    parameters: {channels: null, scale: 2.449}
    layers:
      - {type: conv, channels: $channels, kernel: 3, padding: 1, bias: true, norm: batch, weight_scale: $scale}

layers:
  - {block: unit, name: conv1, channels: $width, scale: 0.433}
  - {block: unit, name: conv2, channels: 2 * $width, scale: 1.732}
  - {type: avg_pool, kernel: 2}
  - {block: unit, name: conv3, channels: 4 * $width, scale: 1.732}
  - {block: unit, name: conv4, channels: 4 * $width}
  - {type: avg_pool, kernel: 2}
  - {block: unit, name: conv5, channels: 8 * $width, scale: 1.732}
  - {block: unit, name: conv6, channels: 8 * $width}
  - {type: avg_pool, kernel: 2}
  - {block: unit, name: conv7, channels: 8 * $width}
  - {block: unit, name: conv8, channels: 8 * $width}
  - {type: avg_pool, kernel: 2}
  - {type: dropout, probability: $dropout, each_step: true}
  - {type: dense, name: head, size: 10, bias: true, neuron: {model: none}}

data:
  name: cifar10-dvs  # snn-data download cifar10-dvs data/cifar10-dvs
  path: ../data/cifar10-dvs
  test_fraction: 0.1

training:
  epochs: 100
  batch: 32
  augment: {crop_area: 0.7, flip_x: 0.5, shift: 5, cutout: 16, cutout_probability: 0.33}
  loss: {type: tet}
  # PyTorch's rate of 0.1 and decay of 0.0005, for a loss that is summed over the batch.
  optimizer: {type: sgd, learning_rate: 0.003125, momentum: 0.9, weight_decay: 0.016}
  schedule: {type: cosine}
