snn_test(storage LINK snn_deploy HDF5::HDF5)
