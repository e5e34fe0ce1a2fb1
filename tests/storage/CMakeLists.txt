snn_test(storage LINK snn_exchange snn_hdf5 snn_sim snn_yaml HDF5::HDF5)
