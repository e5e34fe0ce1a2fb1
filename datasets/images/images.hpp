#pragma once

#include "datasets/cache/cache.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Reads the image files that the splits name, and encodes them as `data.images` says.
Dataset load_images(const DataSpec& data, const InputSpec& input, const Shape& output, Cache& cache,
                    const LoadOptions& options, Wanted wanted = Wanted::all);

SampleKind pictures_kind();

/// One PNG or .npy image, as a data set of such images would hold it.
Sample load_image(const std::string& path, const ImageSpec& spec, const InputSpec& input);

}  // namespace snn
