# Benchmark: SEW-ResNet-18 for 32x32 images, batch 128, random input at 10% density.
input: {shape: [3, 32, 32], steps: 4}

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
  - {block: unit, name: stem, channels: 64}
  - {block: same, name: stage1, channels: 64, repeat: 2}
  - {block: stage, name: stage2, channels: 128}
  - {block: stage, name: stage3, channels: 256}
  - {block: stage, name: stage4, channels: 512}
  - {type: global_pool}
  - {type: dense, name: head, size: 10, bias: true, neuron: {model: none}}

data:
  generate: {type: random, density: 0.1, train_samples: 1024, test_samples: 0}

training:
  batch: 128
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
