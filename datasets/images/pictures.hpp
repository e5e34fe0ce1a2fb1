// Still images in PNG and JPEG files, and in arrays. What is transparent becomes black.
#pragma once

#include <cstddef>

#include "datasets/files/input_file.hpp"
#include "datasets/images/image_set.hpp"
#include "datasets/numbers/dense_array.hpp"

namespace snn {

/// A file of one image, which has no label. InputSpec::axes applies to an array.
ImageSet read_picture(const InputFile& file, const InputSpec& input = {});

/// The first `limit` images of an array, without labels.
/// `levels` says that white is 255, however dark they are.
ImageSet images_in(const SampleAxes& array, std::size_t limit, bool levels = false);

}  // namespace snn
