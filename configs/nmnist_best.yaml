# N-MNIST, with the best accuracy that we found for 1,000 training samples. Everything here was
# chosen on 30% of those, held out with --set data.validation_fraction=0.3.
input: {shape: [2, 34, 34], dt_ms: 20, steps: 15}

neuron: {model: lif, tau_voltage_ms: 20}

layers:
  - {type: conv, channels: 32, kernel: 5, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: dropout, probability: 0.5}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  # N-MNIST recordings ID.bs2 and lists of "ID label" lines. --data DIR names another folder.
  path: ../data/nmnist-small
  train: train1K.txt
  test: test100.txt

training:
  epochs: 400
  batch: 32
  initial_rate: 0.08
  augment: {shift: 2.5, rotate_degrees: 15, scale: 0.15, drop: 0.2}
  loss: {type: cross_entropy}
  optimizer: {type: adamw, learning_rate: 0.003, weight_decay: 0.05}
  schedule: {type: cosine}
