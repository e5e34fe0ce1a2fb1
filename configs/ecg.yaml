# The published two-layer SE-adLIF network (Baronig et al. 2025) on the QT Database: it names the
# wave of a heartbeat at each of 1,300 steps. The data is QTDB_train.mat and QTDB_test.mat from
# github.com/byin-cwi/Efficient-spiking-networks.
input:
  kind: series
  shape: 4
  steps: 1300  # Step 1,301 of the files is an end marker.
  signal: {unlabelled: 0}  # The published scores count steps without a label as class 0.

# With the paper's 0.5, the gradient now and then overflows on its way through 1,300 steps.
neuron: {model: se_adlif, surrogate_scale: 0.35}

layers:
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: recurrent, size: 36, bias: 0}
  - {type: dropout, probability: 0.15, each_step: true}
  - {type: dense, size: 6, bias: 0, neuron: {model: readout, tau_voltage_ms: 3, decay_input: true}}

data: {path: ../data/qtdb-ecg, validation_fraction: 0.05}

training:
  epochs: 1000
  batch: 64
  loss: {type: cross_entropy, over_time: each_step, reduction: mean}
  # The paper clips the gradient of a batch's mean loss at 1.5. Here it is that of the sum.
  optimizer: {type: adam, learning_rate: 0.02, clip_norm: 96}
  # The paper trains for 400 epochs at a constant 0.01, which does less well on validation data.
  schedule: {type: cosine}
