# The Free Spoken Digit Dataset within the limits of SynSense's Xylo Audio 3: 16 band-pass filters
# that send up to 15 spikes every 10 ms, and the chip's integer neurons. See docs/chips.md.
target: xylo

input: {kind: sound, shape: 16, dt_ms: 10, steps: 100, features: filter_bank, coding: rate, max_spikes: 15}

neuron: {model: xylo, dash_syn: [1, 2], dash_mem: [1, 4], learn_decays: true, learn_bias: true, per_channel: true}

layers:
  - {type: recurrent, size: 128}
  - {type: dense, size: 10, neuron: {output: true}}

data:
  path: ../data/fsdd
  pattern: "{label}_{speaker}_{take}"
  test_where: take=0-4  # The official test set.
  validation_fraction: 0.1

training:
  epochs: 40
  batch: 32
  initial_rate: 0.1
  loss: {type: cross_entropy, logit_scale: 20}
  optimizer: {type: adam, learning_rate: 1}
  schedule: {type: cosine}
