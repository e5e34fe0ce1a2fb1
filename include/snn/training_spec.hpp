// How a network is trained, as plain data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace snn {

/// The first three are SLAYER's; the next three are lava-dl's SpikeRate, SpikeMax and SpikeTime.
enum class LossType : std::uint8_t {
  spike_time,
  num_spikes,
  prob_spikes,
  spike_rate,
  spike_max,
  van_rossum,
  cross_entropy,
  mse,
  first_spike,
  tet,
  first_spike_entropy,
};

enum class Confidence : std::uint8_t {
  probability,  ///< Each rate's share of their sum.
  softmax,
  automatic,  ///< `probability` if the last neurons fire, and otherwise `softmax`.
};

enum class Reduction : std::uint8_t { sum, mean };

/// How cross_entropy treats time.
enum class Statistic : std::uint8_t {
  mean,
  maximum,
  softmax_sum,  ///< The logits are the sum of each step's softmax.
  each_step,    ///< Each step has a cross-entropy, and may have a label of its own.
};

/// How much each class counts in a loss. Training scales the weights so that their mean over the
/// training samples is 1.
struct ClassWeights {
  std::vector<double> weights{};  ///< One for each output or, if there are `names`, for each name.
  std::vector<std::string> names{};  ///< Of classes. A class that is not named has the weight 1.
  bool balanced = false;  ///< In place of `weights`: the inverse of each class's training samples.

  bool operator==(const ClassWeights&) const = default;
};

struct LossSpec {
  LossType type = LossType::num_spikes;
  double start_ms = 0.0;            ///< The region of the losses that take labels or values.
  std::optional<double> stop_ms{};  ///< Default, and at most: the end of the sample.
  double true_count = 60.0;
  double false_count = 10.0;
  double window_ms = 20.0;  ///< Of prob_spikes.
  double true_rate = 0.2;   ///< Of spike_rate, in spikes for each step.
  double false_rate = 0.03;
  /// If not 0, spike_rate and spike_max judge the rates in a window that ends at each step.
  double moving_window_ms = 0.0;
  Confidence confidence = Confidence::automatic;  ///< Of spike_max.
  Statistic over_time = Statistic::mean;          ///< Of cross_entropy.
  double logit_scale = 1.0;                       ///< A factor before every softmax.
  double tau_ms = 5.0;                            ///< The filter of van_rossum.
  double length_ms = 100.0;
  int order = 1;
  double true_ms = 0.0;              ///< Of first_spike: when the right output should first fire.
  std::optional<double> false_ms{};  ///< The same for the others. Default: never.
  Reduction reduction = Reduction::sum;  ///< Of a sample's terms. SLAYER's losses ignore it.
  double label_smoothing = 0.0;  ///< The share of a label that is spread evenly over all outputs.
  ClassWeights class_weights{};
  double mse_weight = 0.001;  ///< Of tet: the share of the squared error in the loss.
  double mse_target = 1.0;    ///< What that error pulls every output to.
  /// Of first_spike_entropy: the weight of a term that makes the right output fire early.
  double early_weight = 0.003;
  double early_ms = 30.0;  ///< The time constant of that term.

  bool operator==(const LossSpec&) const = default;
};

/// The loss of a sample gains weight * (rate - target)^2 for each hidden layer's firing rate.
struct RatePenaltySpec {
  double weight = 0.0;
  double target = 0.0;  ///< Spikes for each neuron and step.
};

/// Random changes to a training sample, drawn anew each time. Amounts are the most either way.
struct AugmentSpec {
  double shift = 0.0;   ///< In pixels or, for a flat input, channels.
  double flip_x = 0.0;  ///< Probabilities.
  double flip_y = 0.0;
  double rotate_degrees = 0.0;
  double scale = 0.0;      ///< A share of the size.
  double jitter_ms = 0.0;  ///< Of each event.
  double stretch = 0.0;    ///< A share of the duration.
  double drop = 0.0;       ///< The probability of losing each event.
  bool crop = false;       ///< Start a recording that is longer than a sample at a random time.
  int crop_padding = 0;    ///< Pad by so many pixels, and crop back at a random place.
  double crop_area = 1.0;  ///< Enlarge a random rectangle of at least this share of the area.
  int cutout = 0;          ///< The side in pixels of a random square that is set to 0.
  double cutout_probability = 1.0;
  double mixup = 0.0;    ///< The alpha of the Beta distribution that blends two samples of numbers.
  int mixup_epochs = 0;  ///< If not 0, mixup ends after so many epochs.

  bool operator==(const AugmentSpec&) const = default;
};

enum class OptimizerType : std::uint8_t { sgd, adam, adamw, nadam };

/// The learning rate that suits the network's neuron: 0.01 for srm, loihi and the neurons for time
/// series, and otherwise 0.001. with_defaults() of snn/config.hpp replaces it with that number.
inline constexpr double automatic_learning_rate = -1;

struct OptimizerSpec {
  OptimizerType type = OptimizerType::adam;
  double learning_rate = automatic_learning_rate;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double momentum = 0.0;  ///< Of sgd.
  double weight_decay = 0.0;
  bool amsgrad = false;
  double clip_norm = 0.0;  ///< Largest norm of the whole gradient; 0 for no limit.
};

enum class ScheduleType : std::uint8_t { constant, step, cosine, one_cycle };

struct ScheduleSpec {
  ScheduleType type = ScheduleType::constant;
  int every_epochs = 10;  ///< step: the rate is multiplied by `factor` this often.
  double factor = 0.1;
  double final_learning_rate = 0.0;  ///< cosine and one_cycle: the rate at the end of the run.
  /// For so long the rate rises at each update, up to the optimizer's. Default: no time at all, or
  /// for one_cycle 30% of the run.
  std::optional<double> warmup_epochs{};
  /// Where it rises from. Default: a 25th of the optimizer's rate.
  std::optional<double> initial_learning_rate{};
};

/// Which weights go first.
enum class PruningType : std::uint8_t {
  magnitude,  ///< The smallest, over several epochs.
  random,     ///< Any, before the first epoch.
};

/// Sets weights to 0, and keeps them there for the rest of the run.
struct PruningSpec {
  PruningType type = PruningType::magnitude;
  double sparsity = 0.0;    ///< The share of each matrix, or of each layer's kernels, to remove.
  int fan_in = 0;           ///< If not 0, each neuron keeps at most so many weights.
  bool keep_zeros = false;  ///< Whether the weights that are 0 at the start stay so.
  std::optional<int> start_epoch{};  ///< From 1. Default: after a tenth of the run.
  std::optional<int> stop_epoch{};  ///< The first with the final masks. Default: at 60% of the run.
  std::vector<std::string> layers{};  ///< By name. Empty: all whose weights are learned.
};

/// `automatic` is `mixed` on a GPU with bf16 tensor cores; elsewhere everything runs as `fp32`.
enum class Precision : std::uint8_t { automatic, fp32, mixed };

/// The PSP kernel of the backward pass: a two-pole recursion, or SLAYER's list of taps.
enum class GradientKernel : std::uint8_t { recursive, exact };

struct TrainingSpec {
  int epochs = 100;
  int batch = 8;
  std::uint64_t seed = 0;
  bool shuffle = true;
  Precision precision = Precision::automatic;
  GradientKernel gradient_kernel = GradientKernel::recursive;
  LossSpec loss{};
  OptimizerSpec optimizer{};
  ScheduleSpec schedule{};
  /// If not 0, activity is kept for this many steps at a time and the rest is computed again.
  int recompute_steps = 0;
  /// Keep the events on the host even if the device has room for them.
  bool stream_data = false;
  /// If not 0, snn-train stops after so many epochs in vain; see Trainer::out_of_patience().
  int patience = 0;
  /// If not 0, the initial weights of each layer without a weight_scale are scaled until it fires
  /// at this rate on a batch.
  double initial_rate = 0.02;
  RatePenaltySpec rate_penalty{};
  AugmentSpec augment{};
  /// A batch is worked in so many parts, whose gradients add up to one update.
  int micro_batches = 1;
  PruningSpec pruning{};
};

}  // namespace snn
