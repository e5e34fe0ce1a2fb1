// The .net files that SLAYER exports for Loihi.
#pragma once

#include "hdf5/file.hpp"
#include "snn/model.hpp"

namespace snn::hdf5 {

/// Whether the file has the layout of a .net file, SLAYER's or lava-dl's.
bool is_net(const File& file);

/// Throws one InputError that lists, by layer, everything that would not behave as exported.
Model read_net(const File& file);

}  // namespace snn::hdf5
