# Benchmark: the VGG of CIFAR10-DVS, with batch norm, batch 64, random input at 10% density.
input: {shape: [2, 48, 48], steps: 10}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan, surrogate_alpha: 2}

blocks:
  stage:
    parameters: {first: null, second: $first}
    layers:
      - {type: conv, channels: $first, kernel: 3, padding: 1, norm: batch}
      - {type: conv, channels: $second, kernel: 3, padding: 1, norm: batch}
      - {type: avg_pool, kernel: 2}

layers:
  - {block: stage, first: 64, second: 128}
  - {block: stage, first: 256}
  - {block: stage, first: 512}
  - {block: stage, first: 512}
  - {type: dense, name: head, size: 10, bias: true, neuron: {model: none}}

data:
  generate: {type: random, density: 0.1, train_samples: 512, test_samples: 0}

training:
  batch: 64
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
