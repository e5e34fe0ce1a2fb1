simulation: &s {Ts: 1.0, tSample: 300, nSample: 12}
neuron: {type: LOIHI, vThMant: 80}
layer: [{dim: 34x34x2}, {dim: 16c5z, delay: true}, {dim: 2a}, {dim: 10}]
training:
  error: {type: NumSpikes, tgtSpikeCount: {true: 60, false: 10}, tgtSpikeRegion: {start: 0, stop: 300}}
  path: {in: data, train: list.txt}
