snn_test(storage LINK snn_train HDF5::HDF5)
