# SEW-ResNet-18 (Fang et al., 2021) for ImageNet, by direct coding.
# NOT YET RUN on its data. Its authors' log ends at 62.81%. The images take 150 kB each, or 200 GB in
# all, in the host's memory and in the cache; data.images.limit takes fewer.
input: {shape: [3, 224, 224], steps: 4, mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225]}

neuron: {model: sj_if, detach_reset: true, surrogate: arctan}

parameters: {width: 64, classes: 1000, join: add}

blocks:
  unit:
    parameters: {channels: null, kernel: 3, stride: 1}
    layers:
      - {type: conv, channels: $channels, kernel: $kernel, stride: $stride, padding: $kernel // 2, norm: batch}
  same:
    parameters: {channels: null}
    layers:
      - {block: unit, name: conv, channels: $channels, repeat: 2}
      - {type: sew, name: join, function: $join, from: [conv, input]}
  stage:
    parameters: {channels: null}
    layers:
      - {block: unit, name: conv_1, channels: $channels, stride: 2}
      - {block: unit, name: conv_2, channels: $channels}
      - {block: unit, name: shortcut, from: input, channels: $channels, kernel: 1, stride: 2}
      - {type: sew, name: join, function: $join, from: [conv_2, shortcut]}
      - {block: same, name: same, channels: $channels}

layers:
  - {block: unit, name: stem, channels: $width, kernel: 7, stride: 2}
  - {type: max_pool, kernel: 3, stride: 2, padding: 1}
  - {block: same, name: stage1, channels: $width, repeat: 2}
  - {block: stage, name: stage2, channels: 2 * $width}
  - {block: stage, name: stage3, channels: 4 * $width}
  - {block: stage, name: stage4, channels: 8 * $width}
  - {type: global_pool}
  - {type: dense, name: head, size: $classes, bias: true, neuron: {model: none}}

data:
  path: ../data/imagenet  # It holds train/ and val/, each with a folder for each class.
  images: {encoding: direct}
  train: train
  test: val

training:
  epochs: 320
  batch: 256  # On all GPUs together.
  augment: {crop_area: 0.08, flip_x: 0.5}
  loss: {type: cross_entropy}
  # PyTorch's rate of 0.1, for a loss that is summed over the batch.
  optimizer: {type: sgd, learning_rate: 0.000390625, momentum: 0.9}
  schedule: {type: cosine}
