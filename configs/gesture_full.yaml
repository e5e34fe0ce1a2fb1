# All of DVS128 Gesture, with a random 1.5 s of each training recording.
# NOT YET MEASURED on the full data.
input: {shape: [2, 128, 128], dt_ms: 10, steps: 150}

neuron: {model: lif, tau_voltage_ms: 20}

layers:
  - {type: pool, kernel: 4}
  - {type: conv, channels: 32, kernel: 5, padding: 2}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 64, kernel: 3, padding: 1}
  - {type: pool, kernel: 2}
  - {type: dropout, probability: 0.3}
  - {type: dense, size: 256, neuron: {tau_voltage_ms: 100}}
  - {type: dense, size: 11, neuron: {model: readout}}

data:
  name: dvs-gesture  # snn-data download dvs-gesture data/dvs-gesture. IBM's edition works too.
  path: ../data/dvs-gesture
  validation_fraction: 0.1

training:
  epochs: 200
  batch: 16
  initial_rate: 0.03
  # No flips: they would turn left-handed and clockwise gestures into other classes.
  augment: {crop: true, shift: 12, rotate_degrees: 10, scale: 0.15, stretch: 0.2, drop: 0.1}
  loss: {type: cross_entropy}
  optimizer: {type: adamw, learning_rate: 0.001, weight_decay: 0.05}
  schedule: {type: cosine}
