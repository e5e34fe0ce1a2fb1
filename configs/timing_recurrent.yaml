# A generated task in which every input fires equally often, and only timing carries the class.
# A recurrent layer remembers what came before.
input: {shape: 40, dt_ms: 1, steps: 150}

neuron: {model: adaptive_lif, tau_voltage_ms: [2, 10], learn_decays: true}

layers:
  - {type: recurrent, size: 128}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  generate: {type: timing, train_samples: 2000, test_samples: 500}

training:
  epochs: 10
  batch: 32
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.003}
  schedule: {type: cosine}
