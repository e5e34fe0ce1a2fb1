// What playback in batches and playback in windows share.
#pragma once

#include "snn/evaluation.hpp"
#include "snn/recording.hpp"
#include "snn/spec.hpp"

namespace snn {

/// The fewest steps that every layer takes a whole number of its own for; a whole sample
/// with psn neurons.
int common_time_factor(const NetworkSpec& network);

/// Such inputs are played one by one.
bool differ_in_length(const Model& model, const Inputs& inputs);

/// The answer for a sample of the simulator, since its counts were restarted. The caller adds what
/// it knows about the input.
Answer answer_of(const Simulator& simulator, int sample, const Model& model);

/// Copies layers from a simulator to a recording. Without a file, it writes nothing.
class Recorder {
 public:
  /// `layers` and `file` are BatchOptions::record and record_file. Throws InputError for an unknown
  /// layer, or an existing file that is not a recording.
  Recorder(const Model& model, const Inputs& inputs, std::vector<std::string> layers,
           const std::filesystem::path& file);

  /// The layers that the simulator must record.
  [[nodiscard]] const std::vector<std::string>& layers() const { return names_; }
  /// Adds the last advance() of `count` samples, which are the inputs from `first` on.
  void append(const Simulator& simulator, std::size_t first, std::size_t count);
  void finish();

 private:
  std::vector<std::string> names_;
  std::vector<LayerSummary> written_;
  std::optional<RecordingWriter> writer_;
};

}  // namespace snn
