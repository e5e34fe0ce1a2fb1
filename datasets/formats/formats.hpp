// The choice of a decoder for a file: by its content, and then by its suffix.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/decoder.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// `item` names one recording of several. `sensor_height` is 0 if it is not known.
DecoderPtr open_events(const InputFile& file, const std::string& item, const ReadOptions& options,
                       int sensor_height = 0);
DecoderPtr open_events(const std::filesystem::path& path, const ReadOptions& options,
                       int sensor_height = 0);

/// Of a live stream, which is read once. `suffix`, if there is one, stands for that of a file.
DecoderPtr open_live_events(ByteStream bytes, const std::string& suffix, const ReadOptions& options,
                            int sensor_height);

/// In the order in which a sample list tries them.
std::span<const std::string_view> event_suffixes();

/// These go by the name alone.
bool is_event_file(const std::filesystem::path& path);
bool is_text_file(const std::filesystem::path& path);
bool is_count_file(const std::filesystem::path& path);
/// Such as user07_led/10.npy, in the NumPy edition of DVS128 Gesture.
bool is_gesture_clip(const std::filesystem::path& path);

std::vector<CountTarget> read_counts(const std::filesystem::path& path);

}  // namespace snn
