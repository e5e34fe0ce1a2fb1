# Spikformer-4-384 (Zhou et al., 2023) for CIFAR-10, by direct coding.
# NOT YET RUN on its data. The paper reports 95.19% with RandAugment, which Ranvier lacks.
input: {shape: [3, 32, 32], steps: 4, mean: [0.4914, 0.4822, 0.4465], deviation: [0.247, 0.2435, 0.2616]}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: sigmoid}

parameters: {width: 384, heads: 12, depth: 4}

# Weights start with a deviation of 0.02, for which the scale is 0.02 * sqrt(3 * fan-in).
blocks:
  unit:
    parameters: {channels: null, scale: null, neuron: {}}
    layers:
      - {type: conv, channels: $channels, kernel: 3, padding: 1, norm: batch, weight_scale: $scale, neuron: $neuron}
  pooled:
    parameters: {channels: null, scale: null}
    layers:
      - {block: unit, name: conv, channels: $channels, scale: $scale, neuron: {model: none}}
      - {type: max_pool, name: pool, kernel: 3, stride: 2, padding: 1}
      - {type: neurons, name: neurons}
  linear:  # A map of each token.
    parameters: {channels: $width, scale: 0.68}
    layers:
      - {type: conv, channels: $channels, kernel: 1, norm: batch, weight_scale: $scale}
  encoder:
    layers:
      - {block: linear, name: qkv, channels: 3 * $width}
      - {type: attention, name: attention, heads: $heads, scale: 0.125, neuron: {threshold: 0.5}}
      - {block: linear, name: out}
      - {type: sum, name: attended, from: [input, out]}
      - {block: linear, name: up, channels: 4 * $width}
      - {block: linear, name: down, scale: 1.36}
      - {type: sum, from: [attended, down]}

layers:
  - {block: unit, name: stem1, channels: $width / 8, scale: 0.18}
  - {block: unit, name: stem2, channels: $width / 4, scale: 0.72}
  - {block: pooled, name: stem3, channels: $width / 2, scale: 1.02}
  - {block: pooled, name: stem4, channels: $width, scale: 1.44}
  - {block: unit, name: position, channels: $width, scale: 2.04}
  - {type: sum, name: tokens, from: [stem4, position]}
  - {block: encoder, name: encoder, repeat: $depth}
  - {type: global_pool}
  - {type: dense, name: head, size: 10, bias: true, weight_scale: 0.68, neuron: {model: none}}

data: {path: ../data/cifar-10-python.tar.gz, images: {encoding: direct}}

training:
  epochs: 300
  batch: 128
  augment: {crop_padding: 4, flip_x: 0.5, cutout: 14, cutout_probability: 0.25, mixup: 0.5, mixup_epochs: 200}
  loss: {type: cross_entropy, label_smoothing: 0.1}
  optimizer: {type: adamw, learning_rate: 0.0005, weight_decay: 0.06}
  schedule: {type: cosine, warmup_epochs: 20, final_learning_rate: 0.00001}
