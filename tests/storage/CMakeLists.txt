snn_test(storage SOURCES checkpoint_test.cpp export_test.cpp net_test.cpp nir_test.cpp
  recording_test.cpp verified_test.cpp LINK snn_exchange snn_hdf5 snn_sim snn_yaml)
