# A generated task in which every input fires equally often, and only timing carries the class.
# The neurons forget within 2 ms, so the learned delay of each synapse must do the work.
input: {shape: 40, dt_ms: 1, steps: 150}

neuron: {model: lif, tau_voltage_ms: 2}

layers:
  - {type: dense, size: 64, synaptic_delay: {max_ms: 30}}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  generate: {type: timing, train_samples: 2000, test_samples: 500}

training:
  epochs: 10
  batch: 32
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.003}
  schedule: {type: cosine}
