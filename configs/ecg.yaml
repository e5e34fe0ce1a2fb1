# The published two-layer SE-adLIF network (Baronig et al. 2025) on the QT Database: it names the
# wave of a heartbeat at each of 1,300 steps. The data is QTDB_train.mat and QTDB_test.mat from
# github.com/byin-cwi/Efficient-spiking-networks.
input:
  kind: series
  shape: 4
  steps: 1300  # Step 1,301 of the files is an end marker.
  signal: {unlabelled: 0}  # The published scores count steps without a label as class 0.

# With the paper's 0.5, the gradient now and then overflows on its way through 1,300 steps.
neuron: {model: se_adlif, surrogate_scale: 0.2}

# The paper drops 0.15 of each layer's spikes, and none of the input's.
layers:
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.05, each_step: true}
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.05, each_step: true}
  - {type: dense, size: 6, bias: 0, neuron: {model: readout, tau_voltage_ms: 3, decay_input: true}}

# The recipe was chosen on held-out recordings of the training file. It trains on all of that file,
# because sequences held out at random share their recordings with the rest.
data: {path: ../data/qtdb-ecg, validation_fraction: 0}

# The paper trains for 400 epochs at a constant 0.01, with a batch of 64.
training:
  epochs: 500
  batch: 32
  loss: {type: cross_entropy, over_time: each_step, reduction: mean}
  # The paper clips the gradient of a batch's mean loss at 1.5. Here it is that of the sum.
  optimizer: {type: adam, learning_rate: 0.02, clip_norm: 48}
  schedule: {type: cosine}
