# Benchmark: 700-512 recurrent-20, lava-dl's CUBA neurons, batch 128, random input at 4% density.
input: {shape: 700, dt_ms: 1, steps: 250}

neuron: {model: cuba, tau_grad: 0.03, scale_grad: 3}

layers:
  - {type: recurrent, size: 512, recurrent_weight_scale: 0.5}
  - {type: dense, size: 20}

data:
  generate: {type: random, density: 0.04, train_samples: 512, test_samples: 0}

training:
  batch: 128
  loss: {type: num_spikes, true_count: 40, false_count: 8}
  optimizer: {type: adam, learning_rate: 0.001}
