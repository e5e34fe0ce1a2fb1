# N-MNIST, 34x34x2-512-10, with Loihi's integer neurons and weights: SLAYER's recipe.
input: {shape: [2, 34, 34], dt_ms: 1, steps: 350, binning: round}

neuron:
  model: loihi
  threshold: 80
  voltage_decay: 128
  current_decay: 1024
  refractory_steps: 1
  weight_exponent: 0

layers:
  - {type: dense, size: 512}
  - {type: dense, size: 10}

data:
  # N-MNIST recordings ID.bs2 and lists of "ID label" lines. --data DIR names another folder.
  path: ../data/nmnist-small
  train: train1K.txt
  test: test100.txt

training:
  epochs: 100
  batch: 8
  initial_rate: 0  # SLAYER's initial weights.
  # Spikes are counted in the first 300 ms; later ones are penalized.
  loss: {type: num_spikes, stop_ms: 300, true_count: 60, false_count: 10}
  gradient_kernel: exact
  optimizer: {type: nadam, learning_rate: 0.01, amsgrad: true}
