# The Free Spoken Digit Dataset (github.com/Jakobovski/free-spoken-digit-dataset) for a
# microcontroller with 128 KB of flash and 32 KB of RAM: one recurrent layer of SE-adLIF neurons,
# with a byte for each weight. docs/deploy.md takes it from training to a device.
target: c

input: {kind: sound, shape: 40, dt_ms: 10, steps: 100}

neuron: {model: se_adlif}
weight_bits: 8

layers:
  - {type: recurrent, size: 128}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  path: ../data/fsdd
  pattern: "{label}_{speaker}_{take}"
  test_where: take=0-4  # The official test set.
  validation_fraction: 0.1

training:
  epochs: 15
  batch: 32
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: adam, learning_rate: 0.03}
  schedule: {type: cosine}
