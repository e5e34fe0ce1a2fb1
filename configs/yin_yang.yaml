# Yin-Yang (Kriener et al. 2022), by direct coding: one hidden layer gets the four coordinates at
# each of 20 steps. The data is publication_data/ of github.com/lkriener/yin_yang_data_set.
input: {kind: series, shape: 4, axes: nc, steps: 20}

neuron: {model: lif, tau_voltage_ms: 10}

layers:
  - {type: dense, size: 200, bias: 0}
  - {type: dense, size: 3, bias: 0, neuron: {model: readout, tau_voltage_ms: 2}}

data: {path: ../data/yin-yang}

training:
  epochs: 40
  batch: 64
  initial_rate: 0.1
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.01}
  schedule: {type: cosine}
