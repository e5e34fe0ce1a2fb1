# Benchmark: SpikingJelly's network for DVS128 Gesture, batch 16, random input at 10% density.
input: {shape: [2, 128, 128], steps: 16}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan, surrogate_alpha: 2}

blocks:
  stage:
    layers:
      - {type: conv, channels: 128, kernel: 3, padding: 1, norm: batch}
      - {type: max_pool, kernel: 2}

layers:
  - {block: stage, name: stage, repeat: 5}
  - {type: dense, size: 512, bias: true}
  - {type: dense, size: 110, bias: true}

data:
  generate: {type: random, density: 0.1, train_samples: 128, test_samples: 0}

training:
  batch: 16
  initial_rate: 0.05
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
