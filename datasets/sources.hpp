// The sources of a data set: a generator, recordings and still images.
#pragma once

#include "datasets/cache/cache.hpp"
#include "datasets/listing/listing.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Each sample is a function of the seed, its split and its position, and of nothing else.
Dataset generate_dataset(const GeneratorSpec& spec, const InputSpec& input, const Shape& output);

/// Reads the files that `data` names, and reports the events that will not reach the network.
Dataset load_recordings(const DataSpec& data, const InputSpec& input, const Shape& output,
                        Cache& cache, const LoadOptions& options, Wanted wanted = Wanted::all);

/// Reads the image files that the splits name, and encodes them as `data.images` says.
Dataset load_images(const DataSpec& data, const InputSpec& input, const Shape& output, Cache& cache,
                    const LoadOptions& options, Wanted wanted = Wanted::all);

SampleKind pictures_kind();

/// One PNG or .npy image, as a data set of such images would hold it.
Sample load_image(const std::string& path, const ImageSpec& spec, const InputSpec& input);

}  // namespace snn
