#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snn/classifier.hpp"
#include "snn/dataset.hpp"
#include "snn/device.hpp"
#include "snn/model.hpp"

namespace snn {

/// The layers of a network. Throws InputError, naming the layer, if it cannot be built.
std::vector<LayerSummary> summarize(const NetworkSpec& network);

/// The most steps that are played of one input. A stream has no limit.
inline constexpr int max_played_steps = 100'000'000;
/// Throws InputError if `steps` is over that limit. `what` begins the message.
void check_played_steps(std::int64_t steps, const std::string& what);

struct SimulatorOptions {
  int batch = 1;  ///< The most samples played side by side.
  int chunk = 0;  ///< The most steps in one call of advance(); 0 for the model's sample length.
  std::vector<std::string> record{};  ///< Layers whose output and voltage can be read.
  bool count_spikes = false;          ///< Whether spike_counts() can be read.
  bool frames = false;                ///< Whether it plays arrays, though the model takes events.
  bool count_inputs = false;          ///< Whether input_counts() can be read.
};

/// For each input of some weights, in channel, row, column order: the steps in which it was not 0.
struct InputCounts {
  std::vector<std::int64_t> binary;  ///< Of the steps in which all inputs were -1, 0 or 1.
  std::vector<std::int64_t> graded;  ///< Of the other steps.
};

/// Plays a model forward in time, at full precision, carrying its state from call to call. How time
/// is cut into calls does not change the result.
class Simulator {
 public:
  /// All that a simulator carries from call to call: neurons, delays, time and counts. A new
  /// one is rest.
  class State {
    friend class Simulator;
    struct Impl;
    std::shared_ptr<const Impl> impl_;
  };

  Simulator(const Model& model, const Device& device, const SimulatorOptions& options = {});
  Simulator(Simulator&& other) noexcept;
  Simulator& operator=(Simulator&& other) noexcept;
  ~Simulator();

  /// Puts every neuron at rest, and time and counts at zero.
  void reset();
  /// Plays the next `steps` steps of the samples. Their times count from the last reset(). In every
  /// call but the last, `steps` must be a multiple of each LayerSummary::time_factor. The steps
  /// after the end of a sequence count in none of counts(), values() and prediction().
  void advance(std::span<const Sample> samples, int steps);
  /// The same with SimulatorOptions::frames, or for a model that takes numbers. Each array is
  /// [steps, channels, height, width], and reaches the first layer as it is.
  void advance_frames(std::span<const Array> frames);
  /// Puts counts() and what is made from them at zero. Neurons and time go on as they are.
  void restart_counts();
  /// A copy, which later calls leave as it is.
  [[nodiscard]] State state() const;
  /// Goes on from a state of this simulator, or of one with the same network, device and options.
  void set_state(const State& state);

  /// Spikes (or sums over time) of each output of a sample since reset(), in channel, row, column
  /// order.
  [[nodiscard]] std::vector<double> counts(int sample) const;
  /// The same as means over the steps of the model's region that have been played; NaN for none.
  [[nodiscard]] std::vector<double> values(int sample) const;
  /// What prediction() compares, for each output. Larger is better.
  [[nodiscard]] std::vector<double> scores(int sample) const;
  /// The first of the best outputs, by Model::decoding. It is no_prediction if all outputs tie, and
  /// for a regression. With Decoding::each_step it is the class of the latest step.
  [[nodiscard]] int prediction(int sample) const;

  /// The network's output in the last advance(), as [steps, channels, height, width].
  [[nodiscard]] Array output(int sample) const;
  /// In how many steps each neuron of a layer has fired since reset(), in all samples together and
  /// in channel, row, column order. For a layer that does not fire, or for "input", these are the
  /// steps in which it was not 0.
  [[nodiscard]] std::vector<std::int64_t> spike_counts(const std::string& layer) const;
  /// What has reached the weights of a dense or convolutional layer since reset(), in all samples
  /// together; with `recurrent`, the weights from the layer's own spikes.
  [[nodiscard]] InputCounts input_counts(const std::string& layer, bool recurrent = false) const;

  /// What a recorded layer did in the last advance(), as [steps, channels, height, width]: its
  /// neurons' spikes before any delay or, if it has no neurons, its output.
  [[nodiscard]] Array spikes(const std::string& layer, int sample) const;
  /// The same for the voltages of a layer with neurons.
  [[nodiscard]] Array voltages(const std::string& layer, int sample) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn
