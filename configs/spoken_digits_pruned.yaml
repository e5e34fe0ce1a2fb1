# spoken_digits.yaml with 90% of each matrix pruned, between epochs 6 and 30.
input: {kind: sound, shape: 40, dt_ms: 10, steps: 100}

neuron: {model: se_adlif}

layers:
  - {type: recurrent, size: 128}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 128}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 10, neuron: {model: readout}}

data:
  path: ../data/fsdd
  pattern: "{label}_{speaker}_{take}"
  test_where: take=0-4  # The official test set.
  validation_fraction: 0.1

training:
  epochs: 50
  batch: 32
  augment: {shift: 1}  # By one band.
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: adam, learning_rate: 0.03}
  schedule: {type: cosine}
  pruning: {sparsity: 0.9}
