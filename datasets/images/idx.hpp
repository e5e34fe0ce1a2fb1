// IDX, the format of MNIST: the bytes 0, 0, a type code and the number of dimensions, then each
// dimension's size in 32 big-endian bits, then the values.
#pragma once

#include <cstddef>
#include <filesystem>

#include "datasets/images/image_set.hpp"

namespace snn {

/// Whether the file's content, plain or gzip, begins as IDX images do.
bool is_idx_images(const std::filesystem::path& path);

/// The first `limit` images, with their labels from the file beside them.
ImageSet read_idx_images(const std::filesystem::path& path, std::size_t limit);

}  // namespace snn
