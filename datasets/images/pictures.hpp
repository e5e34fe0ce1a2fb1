// Still images in PNG and NumPy files. Colour becomes its luma, and what is transparent, black.
#pragma once

#include <cstddef>
#include <filesystem>

#include "datasets/files/input_file.hpp"
#include "datasets/images/image_set.hpp"

namespace snn {

/// A file of one image, which has no label.
ImageSet read_picture(const InputFile& file);

/// These two read the first `limit` images. A .npz that has several splits gives the one that
/// `split` counts to: training, validation or test.
ImageSet read_npy_images(const std::filesystem::path& path, std::size_t limit);
ImageSet read_npz_images(const InputFile& file, std::size_t split, std::size_t limit);
/// The file that has the labels of a .npy file's images.
std::filesystem::path find_numpy_labels(const std::filesystem::path& path);

}  // namespace snn
