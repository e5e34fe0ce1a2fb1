# SpikingJelly's network for DVS128 Gesture, on 16 frames of each recording.
# NOT YET RUN on its data. SpikingJelly's tutorial reports 93.75% after these 64 epochs.
input: {shape: [2, 128, 128], steps: 16, frames: by_count}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan}

parameters: {width: 128, dropout: 0.5}

blocks:
  stage:
    layers:
      - {type: conv, name: conv, channels: $width, kernel: 3, padding: 1, norm: batch}
      - {type: max_pool, name: pool, kernel: 2}

layers:
  - {block: stage, name: stage, repeat: 5}
  - {type: dropout, probability: $dropout}
  - {type: dense, name: hidden, size: 4 * $width, bias: true}
  - {type: dropout, probability: $dropout}
  - {type: dense, name: voters, size: 110, bias: true}
  - {type: average, size: 11}

data:
  name: dvs-gesture  # snn-data download dvs-gesture data/dvs-gesture. IBM's edition works too.
  path: ../data/dvs-gesture

training:
  epochs: 64
  batch: 16
  initial_rate: 0  # PyTorch's initial weights.
  loss: {type: spike_rate, true_rate: 1, false_rate: 0, reduction: mean}  # Against one-hot labels.
  optimizer: {type: adam, learning_rate: 0.001}
  schedule: {type: cosine}
