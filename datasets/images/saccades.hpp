#pragma once

#include <vector>

#include "datasets/images/image_set.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// What an event camera sees of an image that moves once round a triangle before a black wall, as
/// in the recording of N-MNIST. The sample's length sets the times of the events and nothing else.
std::vector<Spike> film_image(const Image& image, const ImageSpec& spec, const InputSpec& input);

}  // namespace snn
