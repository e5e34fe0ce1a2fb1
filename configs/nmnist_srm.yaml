# N-MNIST, 34x34x2-512-10, with spike-response neurons: SLAYER's recipe.
input: {shape: [2, 34, 34], dt_ms: 1, steps: 300, binning: round}

neuron:
  model: srm
  threshold: 10
  tau_psp_ms: 10
  tau_refractory_ms: 1
  refractory_scale: 2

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
  batch: 12
  initial_rate: 0  # SLAYER's initial weights.
  loss: {type: num_spikes, true_count: 60, false_count: 10}
  gradient_kernel: exact
  optimizer: {type: adam, learning_rate: 0.01, amsgrad: true}
