#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "common/options.hpp"
#include "snn/recording.hpp"
#include "snn/simulator.hpp"

namespace snn::app {

/// Copies the layers chosen by --layer from a simulator to the file named by --record.
class Recorder {
 public:
  /// Throws InputError for an unknown layer, or an existing file that is not a recording.
  Recorder(const SimOptions& options, const std::vector<std::string>& inputs,
           const std::vector<LayerSummary>& layers, double dt_ms);

  [[nodiscard]] std::vector<std::string> layer_names() const;
  /// Adds the last advance() of `count` samples, which are the inputs from `first` on.
  void append(const Simulator& simulator, std::size_t first, std::size_t count);
  void finish() { writer_.finish(); }

 private:
  std::vector<LayerSummary> layers_;
  RecordingWriter writer_;
};

}  // namespace snn::app
