#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "snn/model.hpp"

namespace snn {

/// Writes what layers did during playback to a compressed HDF5 file, a chunk of time at a time, so
/// that memory does not grow with the length played. The file appears only at finish().
class RecordingWriter {
 public:
  /// `inputs` names the samples that will be played, and `layers` those recorded, in order.
  RecordingWriter(const std::filesystem::path& path, double dt_ms,
                  const std::vector<std::string>& inputs, const std::vector<std::string>& layers);
  RecordingWriter(RecordingWriter&& other) noexcept;
  RecordingWriter& operator=(RecordingWriter&& other) noexcept;
  ~RecordingWriter();

  /// Notes the length of a step of each layer, which is longer behind a decimate layer.
  void write_steps(const std::vector<double>& dt_ms);

  /// Add the next steps, [steps, channels, height, width], of a layer for `inputs[input]`.
  void append_spikes(std::size_t input, const std::string& layer, const Array& spikes);
  void append_voltages(std::size_t input, const std::string& layer, const Array& voltages);

  /// Puts the file in place. Without this call, nothing is left and an older file stays.
  void finish();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
