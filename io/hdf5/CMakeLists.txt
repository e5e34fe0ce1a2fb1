snn_library(hdf5 SOURCES checkpoint.cpp history.cpp net.cpp net_layer.cpp recording.cpp
  LINK snn_hdf5_file PRIVATE snn_neurons snn_sim snn_yaml)
