# SLAYER's Oxford task, 200-256-200, with Loihi's integer neurons and weights:
# turn one spike train into another, whose raster is a picture.
input: {shape: 200, dt_ms: 1, steps: 1900, binning: round}

neuron:
  model: loihi
  threshold: 80
  voltage_decay: 128
  current_decay: 1024
  refractory_steps: 1
  weight_exponent: 0

layers:
  - {type: dense, size: 256}
  - {type: dense, size: 200}

data:
  # The two spike trains, of 200 neurons each. --data DIR names another folder.
  path: ../data/oxford
  train:
    - {input: input.bs1, target: output.bs1}

training:
  epochs: 10000  # One step each.
  batch: 1
  initial_rate: 0  # SLAYER's initial weights.
  loss: {type: spike_time}
  gradient_kernel: exact
  optimizer: {type: nadam, learning_rate: 0.01, amsgrad: true}
