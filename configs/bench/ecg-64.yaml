# Benchmark: the network of configs/ecg.yaml, 4-36 recurrent-36 recurrent-6, over 1,300 steps of
# random input.
input: {shape: 4, steps: 1300}

neuron: {model: se_adlif}

layers:
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 6, bias: 0, neuron: {model: readout, tau_voltage_ms: 3, decay_input: true}}

data:
  generate: {type: random, density: 0.08, train_samples: 640, test_samples: 0}

training:
  batch: 64
  loss: {type: cross_entropy, over_time: each_step, reduction: mean}
  optimizer: {type: adam, learning_rate: 0.001, clip_norm: 96}
