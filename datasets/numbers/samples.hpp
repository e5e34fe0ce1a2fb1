// From images and arrays to samples, one to a file or many in one.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// How images become the input: as `given` says, or else directly if the input takes images. Empty
/// if the samples are not images.
inline std::optional<ImageSpec> image_coding(const std::optional<ImageSpec>& given,
                                             const InputSpec& input) {
  if (given || input.kind != InputKind::images) return given;
  return ImageSpec{.encoding = ImageEncoding::direct};
}

/// Without `images`, the samples are arrays. `random` is for an encoding that draws spikes.
struct DenseReading {
  std::optional<ImageSpec> images;
  InputSpec input;
};

/// A file of one image or array. It has a name and a segment, but no label.
Sample read_dense_sample(const std::string& path, const DenseReading& reading,
                         const Random& random);

/// A file of many samples, which has been read and checked.
struct SampleFile {
  std::vector<int> labels;
  /// `place` tells a sample of very few numbers from others that are equal by chance.
  std::function<Sample(std::size_t index, const std::string& place, const Random& random)> sample;
};

/// Its first `limit` samples, of that split if it has several.
SampleFile open_sample_file(const std::filesystem::path& path, std::size_t split, std::size_t limit,
                            const DenseReading& reading);

}  // namespace snn
