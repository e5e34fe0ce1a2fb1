// IDX, the format of MNIST: the bytes 0, 0, a type code and the number of dimensions, then each
// dimension's size in 32 big-endian bits, then the values.
#pragma once

#include <cstddef>
#include <filesystem>

#include "datasets/files/byte_stream.hpp"
#include "datasets/images/image_set.hpp"

namespace snn {

/// Whether the file's content, plain or gzip, begins as IDX images do.
bool is_idx_images(const std::filesystem::path& path);

/// The first `limit` images, with their labels from the file beside them.
ImageSet read_idx_images(const std::filesystem::path& path, std::size_t limit);
ImageSet read_idx_images(ByteStream image_file, const Reopen& open_labels, std::size_t limit);
/// The file that has the labels of these images.
std::filesystem::path find_idx_labels(const std::filesystem::path& path);

}  // namespace snn
