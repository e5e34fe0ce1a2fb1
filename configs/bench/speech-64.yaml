# Benchmark: a network for spoken words, 40-128 recurrent-128 recurrent-10, over 100 steps of random
# numbers.
input: {kind: arrays, shape: 40, dt_ms: 10, steps: 100}

neuron: {model: se_adlif, surrogate_scale: 1}

layers:
  - {type: recurrent, size: 128, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 128, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 10, bias: 0, neuron: {model: readout, tau_voltage_ms: 150, decay_input: true}}

data:
  generate: {type: random, train_samples: 640, test_samples: 0}

training:
  batch: 64
  loss: {type: cross_entropy, over_time: softmax_sum, start_ms: 100}
  optimizer: {type: adam, learning_rate: 0.001, clip_norm: 96}
