# All of N-MNIST (60,000 training and 10,000 test recordings), with the network of nmnist_best.yaml.
# NOT YET MEASURED on the full data.
input: {shape: [2, 34, 34], dt_ms: 20, steps: 15}

neuron: {model: lif, tau_voltage_ms: 20}

layers:
  - {type: conv, channels: 32, kernel: 5, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: dropout, probability: 0.2}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  name: nmnist  # snn-data download nmnist data/n-mnist
  path: ../data/n-mnist
  validation_fraction: 0.05

training:
  epochs: 40
  batch: 128
  initial_rate: 0.08
  augment: {shift: 2, rotate_degrees: 10, scale: 0.1, drop: 0.1}
  loss: {type: cross_entropy}
  optimizer: {type: adamw, learning_rate: 0.003, weight_decay: 0.02}
  schedule: {type: cosine}
