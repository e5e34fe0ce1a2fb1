// CIFAR-10 and CIFAR-100 as their authors distribute them, in the Python or the binary version.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/files/byte_stream.hpp"
#include "datasets/images/image_set.hpp"

namespace snn {

/// These two go by the names of the files.
bool is_cifar_file(const std::filesystem::path& path);
bool is_cifar_folder(const std::filesystem::path& path);

/// The files of a folder's training (0) or test images. Throws InputError if one is missing.
std::vector<std::filesystem::path> cifar_files(const std::filesystem::path& folder,
                                               std::size_t split);
/// The names by label, from the file beside this one; empty if there is none.
std::vector<std::string> cifar_classes(const std::filesystem::path& file);

/// The first `limit` images. CIFAR-100 gives its 100 fine labels.
ImageSet read_cifar(ByteStream bytes, std::size_t limit);

}  // namespace snn
