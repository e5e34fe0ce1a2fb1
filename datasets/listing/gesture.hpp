// DVS128 Gesture, in its two editions.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/listing/file_finder.hpp"
#include "datasets/listing/table.hpp"

namespace snn {

/// IBM's: a list of recordings, each with NAME_labels.csv beside it. None if the rows are not that.
std::vector<Entry> list_gesture_trials(const std::vector<Row>& rows, const std::string& list,
                                       FileFinder& files);
/// The clips that the rows of a file of labels describe, with labels from 0.
std::vector<Entry> read_gesture_labels(const std::vector<Row>& rows, const std::string& labels,
                                       const std::string& recording);

/// Tonic's: a folder for each trial, with LABEL.npy for each clip. None if `root` is not that.
std::vector<Entry> list_gesture_clips(const std::filesystem::path& root);

/// "user07" if the file or its folder is named after one of the data set's trials, such as
/// user07_led; otherwise empty.
std::string gesture_person(std::string_view path);

}  // namespace snn
