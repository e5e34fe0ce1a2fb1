# The Free Spoken Digit Dataset within the limits of SynSense's Xylo Audio 3: 16 log-mel bands that
# each send up to 15 spikes every 10 ms, and the chip's integer neurons. See docs/chips.md.
target: xylo

input: {kind: sound, shape: 16, dt_ms: 10, steps: 100, coding: rate, max_spikes: 15, range: [-0.5, 3]}

neuron: {model: xylo, learn_bias: true, per_channel: true}

layers:
  # Low thresholds need small weights, which keep the currents clear of saturation.
  - {type: recurrent, size: 128, neuron: {threshold: 128, dash_syn: [1, 2], dash_mem: [1, 5], learn_decays: true}}
  - {type: dense, size: 10, neuron: {output: true, threshold: 128, dash_syn: 2, dash_mem: 2}}

data:
  path: ../data/fsdd
  pattern: "{label}_{speaker}_{take}"
  test_where: take=0-4  # The official test set.
  validation_fraction: 0.1

training:
  epochs: 30
  batch: 32
  initial_rate: 0.1
  loss: {type: cross_entropy, logit_scale: 10}
  optimizer: {type: adam, learning_rate: 0.2}
  schedule: {type: cosine}
  pruning: {fan_in: 32}  # The chip has 32 synapses for each hidden neuron.
