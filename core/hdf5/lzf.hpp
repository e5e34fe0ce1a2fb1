#pragma once

namespace snn::hdf5 {

/// Lets HDF5 read what h5py has written with compression="lzf". Later calls do nothing.
void register_lzf();

}  // namespace snn::hdf5
