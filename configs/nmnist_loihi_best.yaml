# N-MNIST with Loihi's integer neurons and weights, with the best accuracy that we found for 1,000
# training samples. Everything here was chosen on 30% of those, held out with
# --set data.validation_fraction=0.3.
input: {shape: [2, 34, 34], dt_ms: 1, steps: 300}

# Gradients shrink by the peak of the PSP kernel in each layer, hence Adam's small epsilon.
neuron: {model: loihi, threshold: 240, voltage_decay: 256, current_decay: 4096, surrogate_width: 0.5}

layers:
  - {type: conv, channels: 32, kernel: 5, padding: 1}
  - {type: pool, kernel: 2, weight: 254}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2, weight: 254}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: dropout, probability: 0.2}
  - {type: dense, size: 10}

data:
  # N-MNIST recordings ID.bs2 and lists of "ID label" lines. --data DIR names another folder.
  path: ../data/nmnist-small
  train: train1K.txt
  test: test100.txt

training:
  epochs: 90
  batch: 32
  initial_rate: 0.01
  augment: {shift: 2, rotate_degrees: 12, scale: 0.12, drop: 0.1}
  loss: {type: spike_rate, true_rate: 0.2, false_rate: 0.01}
  optimizer: {type: adam, learning_rate: 0.3, epsilon: 1.0e-16}
  schedule: {type: cosine}
