// A data set that is opened to score a model, not to train one.
#pragma once

#include <filesystem>
#include <optional>

#include "snn/dataset.hpp"

namespace snn {

/// Whether it is a folder, an archive, a file of many recordings or images, or a sample list, and
/// not one recording. A list's samples are looked for beside it, and in `folder` if there is one.
bool is_labelled_set(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Whether it is a .npy, .npz or HDF5 file of many images or arrays, with their labels.
bool is_labelled_array(const std::filesystem::path& path);

/// Names the splits of such a set. Unlike one for training, a folder may hold test samples alone.
DataSpec describe_set(const std::filesystem::path& path, const std::filesystem::path& folder,
                      const std::optional<ImageSpec>& images);

/// Whether the files or folders that the splits name exist. Reads no list and no sample.
bool is_still_there(const DataSpec& data);

/// As load_dataset(), but may leave the other splits empty if there are test samples. The
/// caller checks what the model was trained on.
Dataset load_for_scoring(DataSpec data, const InputSpec& input, const Shape& output,
                         const Model& model);

}  // namespace snn
