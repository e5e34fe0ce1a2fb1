#pragma once

#include "core/hdf5/file.hpp"
#include "snn/model.hpp"

namespace snn::hdf5 {

// The network files of other tools.
inline bool is_net(const File& file) { return file.has("layer/0/type"); }
inline bool is_nir(const File& file) { return file.has("node/type"); }

/// Throws InputError, saying what the file is, unless it is a checkpoint.
Model read_checkpoint_model(const File& file);

}  // namespace snn::hdf5
