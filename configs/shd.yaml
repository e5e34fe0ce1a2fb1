# Spiking Heidelberg Digits, with a learned delay for each synapse.
# NOT YET MEASURED on the full data.
input: {shape: 700, dt_ms: 10, steps: 100}

neuron: {model: lif, tau_voltage_ms: 10}

layers:
  - {type: dense, size: 256, norm: mean, synaptic_delay: {max_ms: 240, learning_rate: 1}}
  - {type: dropout, probability: 0.4}
  - {type: dense, size: 256, norm: mean, synaptic_delay: {max_ms: 240, learning_rate: 1}}
  - {type: dropout, probability: 0.4}
  - {type: dense, size: 20, neuron: {model: readout}, synaptic_delay: {max_ms: 240, learning_rate: 1}}

data:
  name: shd  # snn-data download shd data/shd
  path: ../data/shd
  validation_fraction: 0.1

training:
  epochs: 100
  batch: 128
  initial_rate: 0.05
  augment: {shift: 20, stretch: 0.15, drop: 0.1}
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
  schedule: {type: cosine}
