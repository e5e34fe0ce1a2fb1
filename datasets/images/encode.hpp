// From a still image to the spikes of a network's input.
#pragma once

#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "datasets/images/image_set.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Throws unless images of this size, which are in `source`, can be encoded so for this input.
void check_encoding(const ImageSpec& spec, Extent size, const InputSpec& input,
                    std::string_view source);

/// In order of time, in a vector with no room to spare.
std::vector<Spike> encode_image(const Image& image, const ImageSpec& spec, const InputSpec& input,
                                const Random& random);

}  // namespace snn
