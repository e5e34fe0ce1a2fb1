# Benchmark: 16384 random inputs to 16384 spike-response neurons, batch 16.
input: {shape: 16384, dt_ms: 1, steps: 500}

neuron: {model: srm}

layers:
  - {type: dense, size: 16384}

data:
  generate: {type: random, density: 0.04, train_samples: 64, test_samples: 0}

training:
  batch: 16
  initial_rate: 0  # SLAYER's initial weights.
  loss: {type: num_spikes, true_count: 60, false_count: 10}
  optimizer: {type: adam, learning_rate: 0.0001}  # At 0.01 the layer falls silent.
