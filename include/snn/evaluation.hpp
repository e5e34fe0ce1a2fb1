// Playing many inputs in batches, and what that shows: scores, activity and energy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "snn/inputs.hpp"

namespace snn {

class PlaybackReview;

/// What a model makes of one input.
struct Answer {
  std::string input{};
  int label = -1;  ///< -1 if the true class is not known.
  int prediction = no_prediction;
  std::vector<double> counts{};  ///< As Simulator::counts().
  std::vector<double> values{};  ///< Empty unless the model is a regression.
  EventCounts events{};
  std::vector<int> step_predictions{};  ///< With Decoding::each_step: one for each step played.
  /// Beside those: the labels, with -1 for a step that is not scored. Empty if none is known.
  std::vector<int> step_labels{};
  /// Of a regression on sequences: [steps, outputs]. A forecast is in the units of its series, and
  /// `values` is then that of the last step.
  std::vector<float> step_values{};
  /// Beside those: the targets, with NaN for a step that is not scored. Empty if none is known.
  std::vector<float> step_targets{};
  /// With Decoding::softmax_sum: the mean softmax of each output. The largest is the prediction.
  std::vector<double> confidences{};
};

/// How the steps of an answer compare with their labels or targets.
struct StepScore {
  std::int64_t steps = 0;  ///< Those that have one.
  std::int64_t correct = 0;
  double rmse = 0;  ///< Of values: the root of the mean squared error.
};

StepScore step_score(const Answer& answer);

struct BatchOptions {
  /// Sample i of the simulator is batch[i], which is input `first` + i.
  using Callback = std::function<void(const Simulator& simulator, std::size_t first,
                                      std::span<const Input> batch)>;

  int batch = 0;  ///< These two change speed and memory, and not results. 0: the fastest.
  int chunk = 0;
  std::vector<std::string> record{};  ///< Layers that on_chunk can read.
  Callback on_chunk{};
  Callback on_batch{};  ///< Once it has been played to its end.
  /// A recording to write. It holds the layers of `record`, or by default all with neurons.
  std::filesystem::path record_file{};
  std::function<void(const Answer&)> on_answer{};  ///< Called for each input, in order.
  PlaybackReview* review = nullptr;                ///< If set, it is told of each input.
};

/// The simulator that play_batches() and evaluate() use.
SimulatorOptions choose_sizes(const Model& model, const Inputs& inputs, const Device& device,
                              const BatchOptions& options = {});
/// Plays each input from rest.
void play_batches(const Model& model, const Inputs& inputs, const Device& device,
                  const BatchOptions& options);
/// The same on a simulator of that model. `options` gives the batch and the chunk that it has.
void play_batches(Simulator& simulator, const Model& model, const Inputs& inputs,
                  const BatchOptions& options);

struct PlaybackSpeed {
  double samples_per_second = 0;
  double times_real_time = 0;  ///< The simulated time of all samples over the wall time.
  double step_us = 0;          ///< The wall time for one step of a batch.
  int batch = 0;
  int chunk = 0;
};

/// Reads the inputs once, and plays them again and again for a second. It calls no callback.
PlaybackSpeed time_playback(const Model& model, const Inputs& inputs, const Device& device,
                            const BatchOptions& options = {});

/// Collects reasons to doubt the answers, and gives each kind one warning for all inputs together.
class PlaybackReview {
 public:
  explicit PlaybackReview(const Model& model);
  PlaybackReview(PlaybackReview&& other) noexcept;
  PlaybackReview& operator=(PlaybackReview&& other) noexcept;
  ~PlaybackReview();

  /// Notes the events that were dropped while an input was read.
  void add_opened(const Input& input);
  /// Notes those too, and the events that come after the steps that have been played.
  void add_played(const Input& input);
  void add_prediction(const Input& input, int prediction);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// How close a regression comes to its targets.
struct RegressionError {
  double mse = 0;  ///< The mean squared error.
  double mae = 0;  ///< The mean absolute error.
  /// 1 - mse / (the variance of the targets). Empty if the targets do not vary.
  std::optional<double> r2{};
};

struct RegressionScores {
  std::int64_t samples = 0;  ///< Those that have values.
  bool by_step = false;      ///< Whether each step of the model's region is scored, or their mean.
  RegressionError mean{};    ///< Over the outputs; that of `r2` is over those that have one.
  std::vector<RegressionError> outputs{};
  bool of_forecast = false;  ///< The errors are then on the scale of Forecast::deviation.
};

/// Totals over all samples.
struct LayerActivity {
  std::string name;
  std::int64_t neurons = 0;  ///< 0 for a layer of synapses alone.
  bool fires = false;
  std::int64_t spikes = 0;
  std::int64_t dead = 0;     ///< Neurons that fired in no sample.
  std::int64_t updates = 0;  ///< Neurons times their steps.
  std::int64_t synaptic_operations = 0;
  int time_factor = 1;

  /// Spikes per neuron and step.
  [[nodiscard]] double firing_rate() const {
    return static_cast<double>(spikes) / static_cast<double>(updates);
  }
};

/// What NeuroBench's metrics are made of. Activations and operations are totals over all samples.
struct NeuroBenchMetrics {
  std::int64_t footprint_bytes = 0;  ///< Of the model's arrays, as floats.
  std::int64_t weights = 0;          ///< Of dense, recurrent and convolutional layers.
  std::int64_t zero_weights = 0;
  std::int64_t activations = 0;  ///< Steps of the neurons that can fire.
  std::int64_t zero_activations = 0;
  std::int64_t dense_operations = 0;  ///< Products of an input and a weight, be they 0 or not.
  /// Products in which neither is 0: in the steps whose inputs are all -1, 0 or 1, and in the
  /// others.
  std::int64_t effective_acs = 0;
  std::int64_t effective_macs = 0;

  [[nodiscard]] double connection_sparsity() const {
    return weights == 0 ? 0 : static_cast<double>(zero_weights) / static_cast<double>(weights);
  }
  [[nodiscard]] double activation_sparsity() const {
    return activations == 0
               ? 0
               : static_cast<double>(zero_activations) / static_cast<double>(activations);
  }
};

struct Evaluation {
  std::int64_t samples = 0;
  std::int64_t steps = 0;         ///< Of all samples together.
  std::int64_t input_spikes = 0;  ///< The steps in which an input was not 0, summed over them.
  std::vector<LayerActivity> layers{};  ///< Those that have neurons or synapses.

  std::int64_t labelled = 0;  ///< The samples that these scores are about; 0 for a regression.
  std::int64_t correct = 0;
  /// By label and prediction, which may be no_prediction. It has no zeros.
  std::map<std::pair<int, int>, std::int64_t> confusion{};
  std::vector<std::int64_t> marks{};  ///< Up to 20 numbers of steps, the samples' length last.
  std::vector<std::int64_t> correct_at_marks{};
  std::int64_t unanswered = 0;  ///< Labelled samples with no prediction. They count as wrong.

  std::optional<RegressionScores> regression{};  ///< If the model is one, and samples have values.
  std::int64_t trained_on = 0;  ///< Samples that the model is known to have been trained on.

  double dt_ms = 0;
  int outputs = 0;
  std::vector<std::string> classes{};  ///< As Inputs::classes().
  bool by_step = false;  ///< Whether `labelled` and the scores beside it count steps, not samples.
  NeuroBenchMetrics neurobench{};
};

/// As play_batches(), with the model of with_countable_input().
Evaluation evaluate(const Model& model, const Inputs& inputs, const Device& device,
                    const BatchOptions& options = {});
/// Renames a layer called "input", which would hide the network's from Simulator::spike_counts.
Model with_countable_input(Model model);

/// The defaults are Loihi's; loihi_energy_source says where they are from.
struct EnergyCosts {
  double synapse_pj = 23.6;
  double update_pj = 81;
  double spike_pj = 1.7;

  bool operator==(const EnergyCosts&) const = default;
};

inline constexpr const char* loihi_energy_source =
    "Loihi's figures from Davies et al., IEEE Micro 2018, as quoted in table 7 of Van den Berghe "
    "et al., NeurIPS 2025";

struct Energy {
  double synapses_j = 0;
  double updates_j = 0;
  double spikes_j = 0;

  [[nodiscard]] double total_j() const { return synapses_j + updates_j + spikes_j; }
};

Energy energy_of(std::span<const LayerActivity> layers, const EnergyCosts& costs);

/// The summary that snn-sim prints: tables of the scores, the activity and the energy.
std::string summary_text(const Evaluation& evaluation, const EnergyCosts& costs = {});
/// The same as one line of JSON, with the keys of docs/evaluation.md.
std::string summary_json(const Evaluation& evaluation, const EnergyCosts& costs = {});

}  // namespace snn
