snn_library(hdf5_file SOURCES file.cpp global_heap.cpp lock.cpp replace.cpp writer.cpp
  LINK snn_core PRIVATE HDF5::HDF5)
