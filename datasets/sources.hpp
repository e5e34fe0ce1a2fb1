// The sources of a data set: a generator, recordings, and images or arrays.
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

/// Whether the files hold images or arrays, and not events.
inline bool is_dense(const DataSpec& data, const InputSpec& input) {
  return data.images || input.kind != InputKind::events;
}
/// Reads the images or the arrays that the splits name. Images are encoded as `data.images` says.
Dataset load_dense(const DataSpec& data, const InputSpec& input, const Shape& output, Cache& cache,
                   const LoadOptions& options, Wanted wanted = Wanted::all);

SampleKind pictures_kind();

/// The groups of the data that DataSpec::leave_out may name.
std::vector<std::string> list_groups(DataSpec data, const InputSpec& input, const Shape& output);

/// One PNG, JPEG or .npy image, as a data set of such images would hold it.
Sample load_image(const std::string& path, const ImageSpec& spec, const InputSpec& input);

}  // namespace snn
