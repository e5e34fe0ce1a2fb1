// Telling the network files of other tools from checkpoints.
#pragma once

#include "core/hdf5/file.hpp"

namespace snn::hdf5 {

inline bool is_net(const File& file) { return file.has("layer/0/type"); }
inline bool is_nir(const File& file) { return file.has("node/type"); }

}  // namespace snn::hdf5
