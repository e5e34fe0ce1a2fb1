// A data set that is opened to score a model, not to train one.
#pragma once

#include <filesystem>
#include <optional>

#include "datasets/listing/file_finder.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Whether the rows of a text file name samples, and are not events or a series themselves.
bool is_sample_list(const std::filesystem::path& path, const std::filesystem::path& folder,
                    const SampleKind& kind);

/// Whether it is a folder, an archive, a file of many recordings or images, or a sample list, and
/// not one recording. A list's samples are looked for beside it, and in `folder` if there is one.
bool is_labelled_set(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Whether it is a .npy, .npz, HDF5 or MATLAB file of many images or arrays, with their labels.
bool is_labelled_array(const std::filesystem::path& path);

/// Names the splits of such a set. Unlike one for training, a folder may hold test samples alone.
DataSpec describe_set(const std::filesystem::path& path, const std::filesystem::path& folder,
                      const std::optional<ImageSpec>& images, const InputSpec& input = {});

/// Whether the files or folders that the splits name exist. Reads no list and no sample.
bool is_still_there(const DataSpec& data, const InputSpec& input = {});

/// As load_dataset(), but may leave the other splits empty if there are test samples. The
/// caller checks what the model was trained on.
Dataset load_for_scoring(DataSpec data, const InputSpec& input, const Shape& output,
                         const Model& model, int keep_steps = 0);

}  // namespace snn
