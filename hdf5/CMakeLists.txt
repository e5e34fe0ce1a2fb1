snn_library(hdf5_file SOURCES file.cpp global_heap.cpp lock.cpp lzf.cpp replace.cpp writer.cpp
  LINK snn_core PRIVATE HDF5::HDF5 PkgConfig::LZF)
