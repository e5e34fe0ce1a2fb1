# Benchmark: a VGG of widths 40 to 160 on 34x34 frames, 40 steps, batch 24, random input at 10%
# density.
input: {shape: [2, 34, 34], steps: 40}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan, surrogate_alpha: 2}

layers:
  - {type: conv, channels: 40, kernel: 3, padding: 1, norm: batch}
  - {type: conv, channels: 80, kernel: 3, padding: 1, norm: batch}
  - {type: max_pool, kernel: 2}
  - {type: conv, channels: 160, kernel: 3, padding: 1, norm: batch}
  - {type: avg_pool, kernel: 2}
  - {type: conv, channels: 160, kernel: 3, padding: 1, norm: batch}
  - {type: avg_pool, kernel: 2}
  - {type: dense, name: head, size: 20, bias: true, neuron: {model: none}}

data:
  generate: {type: random, density: 0.1, train_samples: 192, test_samples: 0}

training:
  batch: 24
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
