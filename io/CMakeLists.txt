add_subdirectory(yaml)
snn_library(hdf5
  SOURCES exchange/document.cpp exchange/draft.cpp exchange/exchange.cpp exchange/findings.cpp
          exchange/leaky.cpp exchange/metadata.cpp exchange/quantize.cpp exchange/timing.cpp
          exchange/fold_pools.cpp hdf5/checkpoint.cpp hdf5/history.cpp hdf5/recording.cpp
          net/blocks.cpp net/lava_timing.cpp net/read.cpp net/read_layer.cpp net/read_neuron.cpp
          net/write.cpp net/write_neuron.cpp nir/graph.cpp nir/lower.cpp nir/neuron.cpp
          nir/node_writer.cpp nir/order.cpp nir/read.cpp nir/shapes.cpp nir/write.cpp
  LINK snn_hdf5_file PRIVATE snn_neurons snn_sim snn_yaml)
snn_library(inputs SOURCES inputs/classes.cpp inputs/input.cpp inputs/inputs.cpp inputs/sets.cpp
  LINK snn_sim PRIVATE snn_datasets snn_hdf5 snn_yaml OpenMP::OpenMP_CXX)
snn_library(exchange
  SOURCES exchange/replay.cpp exchange/text_weights.cpp exchange/verify.cpp names.cpp review.cpp
          start.cpp
  LINK snn_hdf5 snn_inputs PRIVATE snn_datasets)
