# Benchmark: Spikformer-4-384 for 32x32 images, batch 128, random input at 10% density.
input: {shape: [3, 32, 32], steps: 4}

neuron: {model: sj_lif, tau: 2, detach_reset: true, surrogate: arctan, surrogate_alpha: 2}

parameters: {width: 384, heads: 12, depth: 4}

blocks:
  unit:
    parameters: {channels: null, kernel: 3, stride: 1}
    layers:
      - {type: conv, channels: $channels, kernel: $kernel, stride: $stride, padding: $kernel // 2, norm: batch}
  encoder:
    layers:
      # At the usual norm_scale of 1, Q, K and V start so sparse that the attention is silent.
      - {type: conv, name: qkv, channels: 3 * $width, kernel: 1, norm: batch, norm_scale: 2}
      - {type: attention, name: attention, heads: $heads, scale: 0.125}
      - {block: unit, name: out, channels: $width, kernel: 1}
      - {type: sum, name: attended, from: [input, out]}
      - {block: unit, name: up, channels: 4 * $width, kernel: 1}
      - {block: unit, name: down, channels: $width, kernel: 1}
      - {type: sum, from: [attended, down]}

layers:
  - {block: unit, name: stem1, channels: $width / 8}
  - {block: unit, name: stem2, channels: $width / 4}
  - {block: unit, name: stem3, channels: $width / 2}
  - {type: max_pool, kernel: 3, stride: 2, padding: 1}
  - {block: unit, name: stem4, channels: $width}
  - {type: max_pool, name: patches, kernel: 3, stride: 2, padding: 1}
  - {block: unit, name: position, channels: $width}
  - {type: sum, name: tokens, from: [patches, position]}
  - {block: encoder, name: encoder, repeat: $depth}
  - {type: global_pool}
  - {type: dense, name: head, size: 10, bias: true, neuron: {model: none}}

data:
  generate: {type: random, density: 0.1, train_samples: 1024, test_samples: 0}

training:
  batch: 128
  loss: {type: cross_entropy}
  optimizer: {type: adam, learning_rate: 0.001}
