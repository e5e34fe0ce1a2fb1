#pragma once

#include "datasets/cache/cache.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Reads the files that `data` names, and reports the events that will not reach the network.
Dataset load_recordings(const DataSpec& data, const InputSpec& input, const Shape& output,
                        Cache& cache, const LoadOptions& options, Wanted wanted = Wanted::all);

}  // namespace snn
