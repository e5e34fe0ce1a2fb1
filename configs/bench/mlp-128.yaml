# Benchmark: 34x34x2-512-10, spike-response neurons, batch 128.
input: {shape: [2, 34, 34], dt_ms: 1, steps: 300}

neuron: {model: srm}

layers:
  - {type: dense, size: 512}
  - {type: dense, size: 10}

data:
  # N-MNIST recordings ID.bs2 and lists of "ID label" lines. --data DIR names another folder.
  path: ../../data/nmnist-small
  train: train1K.txt
  test: test100.txt

training:
  batch: 128
  initial_rate: 0  # SLAYER's initial weights.
  loss: {type: num_spikes, true_count: 60, false_count: 10}
  optimizer: {type: adam, learning_rate: 0.01}
