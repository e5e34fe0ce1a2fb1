// WAV and FLAC files, as snn-data describes them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace snn {

struct SoundInfo {
  double rate_hz = 0;
  int channels = 0;
  std::int64_t samples = 0;  ///< Of each channel.
  double peak = 0;           ///< The largest magnitude, where full scale is 1.
  std::vector<std::string> warnings{};
};

/// Reads the whole file, in constant memory.
SoundInfo describe_sound(const std::filesystem::path& path);

}  // namespace snn
