#pragma once

#include "datasets/cache/cache.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Reads the image files that the splits name, and encodes them as `data.images` says.
Dataset load_images(const DataSpec& data, const InputSpec& input, const Shape& output,
                    Cache& cache);

}  // namespace snn
