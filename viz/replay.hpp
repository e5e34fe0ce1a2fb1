// Plays inputs through a model, and keeps what pictures are made from.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "snn/simulator.hpp"
#include "viz/activity.hpp"
#include "viz/scores.hpp"

namespace snn::viz {

/// An input that can be played more than once.
struct Stimulus {
  /// Gives the events of the next `steps` steps, or frames of [steps, channels, height, width].
  using Feed = std::function<std::variant<Sample, Array>(int steps)>;

  std::string name;
  int label = -1;
  std::int64_t steps = 0;
  std::function<Feed()> open{};  ///< Starts from the beginning.

  /// For `input.steps` steps.
  static Stimulus of(Sample sample, const InputSpec& input);
  static Stimulus of(std::string name, Array frames);
};

/// The input, or a layer that is worth a picture.
struct Track {
  std::string name;
  std::string description;  ///< Such as "conv, loihi".
  int time_factor = 1;
  Activity activity;
};

struct Run {
  std::string name;
  int label = -1;
  int prediction = no_prediction;
  std::int64_t steps = 0;
  double dt_ms = 1;
  std::vector<std::string> classes;  ///< A name for each output.
  std::vector<Track> tracks;         ///< The input, then Replay::layers().
  Scores scores;
};

class Replay {
 public:
  /// The model must outlive this. `frames` says whether the stimuli give frames, or events.
  Replay(const Model& model, const Device& device, bool frames = false);

  /// In place of the model's own names.
  void name_classes(std::vector<std::string> classes) { classes_ = std::move(classes); }

  Run capture(const Stimulus& stimulus);
  /// Plays from rest, and calls `after_chunk` whenever the simulator has recorded further steps.
  void play(const Stimulus& stimulus, const std::function<void(const Simulator&)>& after_chunk);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// The positions in the network of the layers that are shown: those with neurons, and any other
  /// that makes the output.
  [[nodiscard]] const std::vector<std::size_t>& layers() const { return shown_; }
  [[nodiscard]] const std::vector<LayerSummary>& summaries() const { return summaries_; }

 private:
  void play(const Stimulus& stimulus, Activity* input,
            const std::function<void(const Simulator&)>& after_chunk);

  const Model& model_;
  std::vector<std::string> classes_;
  std::vector<LayerSummary> summaries_;
  std::vector<std::size_t> shown_;
  bool frames_;
  int chunk_;
  Simulator simulator_;
};

}  // namespace snn::viz
