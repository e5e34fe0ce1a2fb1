snn_library(hdf5_file SOURCES file.cpp lzf.cpp writer.cpp LINK snn_core PRIVATE HDF5::HDF5 PkgConfig::LZF)
