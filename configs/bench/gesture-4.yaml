# Benchmark: 128x128x2-4a-16c5-2a-32c3-2a-512-11, Loihi neurons, batch 4.
input: {shape: [2, 128, 128], dt_ms: 1, steps: 1450}

neuron: {model: loihi}

# At the default weight scales these layers saturate, and the outputs fall silent.
layers:
  - {type: pool, kernel: 4}
  - {type: conv, channels: 16, kernel: 5, padding: 2, weight_scale: 50}
  - {type: pool, kernel: 2}
  - {type: conv, channels: 32, kernel: 3, padding: 1, weight_scale: 30}
  - {type: pool, kernel: 2}
  - {type: dense, size: 512, weight_scale: 30}
  - {type: dense, size: 11}

data:
  # Ten clips of DVS128 Gesture, 1.bs2 to 10.bs2. --data DIR names another folder.
  path: ../../data/gesture-clips
  train:
    - {input: 1.bs2, label: 0}
    - {input: 2.bs2, label: 1}
    - {input: 3.bs2, label: 2}
    - {input: 4.bs2, label: 3}
    - {input: 5.bs2, label: 4}
    - {input: 6.bs2, label: 5}
    - {input: 7.bs2, label: 6}
    - {input: 8.bs2, label: 7}
    - {input: 9.bs2, label: 8}
    - {input: 10.bs2, label: 9}

training:
  batch: 4
  initial_rate: 0  # SLAYER's initial weights.
  loss: {type: num_spikes, true_count: 180, false_count: 30}
  optimizer: {type: adam, learning_rate: 0.01}
