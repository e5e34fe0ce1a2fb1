// Plays inputs through a model, and keeps what pictures are made from.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "snn/inputs.hpp"
#include "viz/activity.hpp"
#include "viz/scores.hpp"
#include "viz/signal.hpp"

namespace snn::viz {

/// An input that can be played more than once.
struct Stimulus {
  std::string name;
  int label = -1;
  std::int64_t steps = 0;
  std::function<Input()> open;  ///< Starts from the beginning.
};

/// The input, or a layer that is worth a picture.
struct Track {
  std::string name;
  std::string description;  ///< Such as "conv, loihi".
  int time_factor = 1;
  Activity activity;
  bool bands =
      false;  ///< Whether its neurons are bands of frequency, with the first at the bottom.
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
  std::optional<Waveform> waveform{};  ///< These two are set by Replay::add_signal().
  std::optional<Track> features{};
  std::optional<Timeline> timeline{};
};

class Replay {
 public:
  /// The model must outlive this. `inputs` names the classes, and says whether they are frames.
  Replay(const Model& model, const Inputs& inputs, const Device& device);

  Run capture(const Stimulus& stimulus);
  /// Adds what a sound or a series was before its coding, as far as that is known.
  void add_signal(const Stimulus& stimulus, Run& run) const;
  /// Plays from rest, and calls `after_chunk` whenever the simulator has recorded further steps.
  /// The binned input is added to `input`, if that is given.
  void play(const Stimulus& stimulus, const std::function<void(const Simulator&)>& after_chunk,
            Activity* input = nullptr);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// The positions in the network of the layers that are shown: those with neurons, and any other
  /// that makes the output.
  [[nodiscard]] const std::vector<std::size_t>& layers() const { return shown_; }
  [[nodiscard]] const std::vector<LayerSummary>& summaries() const { return summaries_; }

 private:
  const Model& model_;
  std::vector<std::string> classes_;
  std::vector<LayerSummary> summaries_;
  std::vector<std::size_t> shown_;
  bool frames_;
  int chunk_;
  Simulator simulator_;
};

}  // namespace snn::viz
