# The best network that we know of for the heartbeats of ecg.yaml, within 20,000 parameters. Like
# that one it is causal: its answer at a step depends on no later input.
input:
  kind: series
  shape: 4
  steps: 1300  # Step 1,301 of the files is an end marker.
  signal: {unlabelled: 0}  # The published scores count steps without a label as class 0.

neuron: {model: se_adlif, surrogate_scale: 0.2}

# Once trained, a batch norm is a fixed scale and shift, so it looks at no later step.
layers:
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 96, norm: batch}
  - {type: dropout, probability: 0.05, each_step: true}
  - {type: dense, size: 96, norm: batch}
  - {type: dropout, probability: 0.05, each_step: true}
  - {type: recurrent, size: 56, norm: batch}
  - {type: dropout, probability: 0.05, each_step: true}
  - {type: dense, size: 6, bias: 0, neuron: {model: readout, tau_voltage_ms: 12, decay_input: true}}

# The recipe was chosen on held-out sequences. It trains on all of them, and runs to its end: a few
# validation sequences would pick an epoch mostly by chance.
data: {path: ../data/qtdb-ecg, validation_fraction: 0}

training:
  epochs: 1000
  batch: 64
  loss: {type: cross_entropy, over_time: each_step, reduction: mean}
  optimizer: {type: adam, learning_rate: 0.01, clip_norm: 96}
  schedule: {type: cosine}
