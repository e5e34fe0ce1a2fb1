#pragma once

#include <cstdint>
#include <filesystem>

#include "datasets/pipeline/preprocess.hpp"

namespace snn {

/// What one pass over the events of files shows.
struct Survey {
  void add(const std::filesystem::path& path, const ReadOptions& options);

  /// The sensor's if the file states it, and otherwise the smallest that holds the events.
  [[nodiscard]] Extent size() const { return info.sensor.value_or(reach); }

  FileInfo info;  ///< Of the last file.
  std::int64_t events = 0;
  std::int64_t on_events = 0;
  TimeRange times;
  Extent reach{0, 0};
  bool sorted = true;
};

}  // namespace snn
