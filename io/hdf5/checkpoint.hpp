#pragma once

#include "core/hdf5/file.hpp"
#include "snn/model.hpp"

namespace snn::hdf5 {

/// Throws InputError, saying what the file is, unless it is a checkpoint.
Model read_checkpoint_model(const File& file);

}  // namespace snn::hdf5
