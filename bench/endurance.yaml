# A small network with everything that a resumed run must repeat: shuffling, dropout, augmentation,
# a norm, delays and a schedule. An epoch is 1,000 steps. For bench/faults.py and bench/memory.py.
input: {shape: [2, 6, 6], steps: 30}
neuron: {model: lif}
layers:
  - {type: conv, channels: 4, kernel: 3, norm: mean}
  - {type: dropout, probability: 0.1}
  - {type: recurrent, size: 24, delay: true}
  - {type: dense, size: 4, neuron: {model: readout}}
data:
  generate: {type: random, train_samples: 4998, test_samples: 500, density: 0.1}
  validation_fraction: 0.2
training:
  epochs: 3
  batch: 4
  augment: {shift: 1, drop: 0.1}
  loss: {type: cross_entropy}
  optimizer: {clip_norm: 1}
  schedule: {type: cosine}
