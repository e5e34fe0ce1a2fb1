// A data set of samples that the caller holds in memory.
#pragma once

#include "snn/dataset.hpp"

namespace snn {

/// The part of make_dataset() that load_recordings() does for files.
Dataset gather_samples(std::array<LabelledSamples, 3> splits,
                       const std::vector<std::string>& classes, const DataSpec& data,
                       const InputSpec& input, const Shape& output, const LoadOptions& options);

}  // namespace snn
