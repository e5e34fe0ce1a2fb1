# Benchmark: a SEW-ResNet of widths 48 to 192 on 56x56 images, in a single step, batch 200, random
# input at 10% density.
input: {shape: [3, 56, 56], steps: 1}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan, surrogate_alpha: 2}

blocks:
  unit:
    parameters: {channels: null, kernel: 3, stride: 1}
    layers:
      - {type: conv, channels: $channels, kernel: $kernel, stride: $stride, padding: $kernel // 2, norm: batch}
  same:
    parameters: {channels: null}
    layers:
      - {block: unit, name: branch, channels: $channels, repeat: 2}
      - {type: sew, function: add, from: [branch, input]}
  down:
    parameters: {channels: null}
    layers:
      - {block: unit, name: first, channels: $channels, stride: 2}
      - {block: unit, name: branch, channels: $channels}
      - {block: unit, name: shortcut, from: input, channels: $channels, kernel: 1, stride: 2}
      - {type: sew, function: add, from: [branch, shortcut]}
  stage:
    parameters: {channels: null}
    layers:
      - {block: down, name: down, channels: $channels}
      - {block: same, name: same, channels: $channels}

layers:
  - {block: unit, name: stem, channels: 48, kernel: 5}
  - {block: same, name: stage1, channels: 48}
  - {block: stage, name: stage2, channels: 96}
  - {block: stage, name: stage3, channels: 192}
  - {type: global_pool}
  - {type: dense, name: head, size: 37, bias: true, neuron: {model: none}}

data:
  generate: {type: random, density: 0.1, train_samples: 1600, test_samples: 0}

training:
  batch: 200
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
