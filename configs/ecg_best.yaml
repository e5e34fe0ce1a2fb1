# The best network that we know of for the heartbeats of ecg.yaml, within 20,000 parameters. Like
# that one it is causal: its answer at a step depends on no later input.
input:
  kind: series
  shape: 4
  steps: 1300  # Step 1,301 of the files is an end marker.
  signal: {unlabelled: 0}  # The published scores count steps without a label as class 0.

neuron: {model: se_adlif, surrogate_scale: 0.35}

layers:
  - {type: dropout, probability: 0.1, each_step: true}
  - {type: recurrent, size: 60, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 60, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 60, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 6, bias: 0, neuron: {model: readout, tau_voltage_ms: 8, decay_input: true}}

# The recipe was chosen on held-out sequences. It trains on all of them, and runs to its end: a few
# validation sequences would pick an epoch mostly by chance. Neither 3,000 epochs nor AdamW's weight
# decay ends any better on held-out sequences.
data: {path: ../data/qtdb-ecg, validation_fraction: 0}

training:
  epochs: 1000
  batch: 64
  loss: {type: cross_entropy, over_time: each_step, reduction: mean}
  optimizer: {type: adam, learning_rate: 0.01, clip_norm: 96}
  schedule: {type: cosine}
