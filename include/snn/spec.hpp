// A network as plain data: what configs, checkpoints and importers produce.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/input_spec.hpp"
#include "snn/neuron_spec.hpp"
#include "snn/shape.hpp"

namespace snn {

/// Axonal delays, one for each channel.
struct DelaySpec {
  bool learn = true;
  double max_ms = 62.0;  ///< Learned delays are clamped to [0, max_ms].
  /// Starting values: one for all channels or one for each. Empty: uniform in [0, 1).
  std::vector<double> initial_ms{};

  bool operator==(const DelaySpec&) const = default;
};

/// A learned delay for each weight of a dense layer.
struct SynapticDelaySpec {
  double max_ms = 25.0;
  double learning_rate = 0.1;  ///< Replaces the optimizer's for the delays, which are in ms.
  /// The standard deviation of the Gaussians as training starts. Default: a quarter of the range.
  std::optional<double> width_ms{};

  bool operator==(const SynapticDelaySpec&) const = default;
};

/// How each channel's currents are normalized.
enum class Norm : std::uint8_t {
  none,
  mean,         ///< Subtracts the batch's mean in training, and otherwise a running mean of those.
  fixed_mean,   ///< Always subtracts the running mean, which stays as it is.
  batch,        ///< Batch norm, over steps, samples and pixels together.
  tdbn,         ///< Batch norm whose learned scale starts at the neurons' threshold.
  fixed_batch,  ///< Batch norm that always uses the running statistics, which stay as they are.
};

/// How the weights of a recurrent layer from its own spikes start.
enum class RecurrentStart : std::uint8_t {
  automatic,  ///< As the neuron model was published.
  uniform,
  orthogonal,
};

/// How a sew layer joins a block's output y and its shortcut s.
enum class SewFunction : std::uint8_t {
  add,           ///< y + s
  logical_and,   ///< y * s
  inverted_and,  ///< (1 - y) * s
};

/// Each type is defined by the file of its name in layers/types/.
enum class LayerType : std::uint8_t {
  dense,
  conv,
  conv_transpose,
  pool,
  unpool,
  flatten,
  average,
  dropout,
  delay,        ///< Nothing but LayerSpec::delay.
  psp,          ///< A learnable PSP kernel.
  filter_bank,  ///< `size` learnable filters over time.
  recurrent,    ///< Dense, with weights from its own spikes of the step before.
  kwta,         ///< Dense, with neurons that inhibit each other.
  input,        ///< Neurons fed with weight * x + bias: lava-dl's Input block.
  neurons,      ///< Neurons fed with the input as it is.
  sum,
  concat,       ///< Along the channels.
  decimate,     ///< The means of `size` steps at a time.
  reshape,      ///< The same values in channel, row, column order, with another `shape`.
  feedback,     ///< What a later layer, of this `shape`, sent at the step before.
  max_pool,     ///< The largest value in each window, without neurons.
  avg_pool,     ///< The mean of each window, without neurons.
  global_pool,  ///< The mean of each channel, without neurons.
  sew,          ///< Joins a block and its shortcut by a SewFunction.
  attention,    ///< Neurons fed with scale * Q * K^T * V; the input's channels are Q, K and V.
};

/// One layer. Any type may end in delays.
struct LayerSpec {
  LayerType type = LayerType::dense;
  std::string name{};  ///< Empty: the type and the position, as in "dense2".
  /// Neurons of dense, recurrent and kwta, channels of the convolutions, groups of average, filters
  /// of filter_bank, steps of decimate.
  int size = 0;
  Extent kernel{};
  std::optional<Extent> stride{};  ///< Default: 1, or the kernel for pooling.
  Extent padding{0, 0};
  Extent dilation{};
  int groups = 1;
  /// Initial weights are weight_scale * uniform(-1, 1) / sqrt(fan-in). Default: the neuron model's,
  /// adjusted to TrainingSpec::initial_rate.
  std::optional<double> weight_scale{};
  /// The fixed weight of pool and unpool, the inhibition of kwta, or the learned weight of input.
  std::optional<double> weight{};
  bool weight_norm = false;
  double probability = 0.0;            ///< Of dropout.
  double length_ms = 0.0;              ///< Of the filters of filter_bank.
  std::optional<NeuronSpec> neuron{};  ///< Default: NetworkSpec::neuron.
  std::optional<DelaySpec> delay{};
  bool frozen = false;   ///< Training leaves its parameters as they are, delays included.
  std::string origin{};  ///< Where it was written, such as "net.yaml:12", for error messages.
  /// The names of the earlier layers that it reads, or "input". Empty: the one before it.
  std::vector<std::string> from{};
  std::optional<int> weight_bits{};  ///< Default: NetworkSpec::weight_bits.
  Norm norm = Norm::none;
  std::optional<SynapticDelaySpec> synaptic_delay{};
  std::optional<double> recurrent_weight_scale{};
  /// Where a learned bias starts: one number for input, and one for each channel for the others.
  std::optional<double> bias{};
  int winners = 1;  ///< Of kwta, as is the next.
  double self_excitation = 0.5;
  Shape shape{};  ///< Of reshape and feedback.
  /// Of input: cut weight * x + bias to the chip's integers, as netx does, and leave x unrounded.
  bool whole_current = false;
  double norm_scale = 1.0;  ///< A factor on where a batch norm's learned scale starts.
  bool each_step = false;   ///< Whether dropout draws anew at each step.
  SewFunction function = SewFunction::add;
  int heads = 1;  ///< Of attention, as is the next.
  double scale = 0.125;
  RecurrentStart recurrent_start = RecurrentStart::automatic;
  bool zero_diagonal = false;  ///< Whether the neurons of a recurrent layer do not hear themselves.
};

struct NetworkSpec {
  InputSpec input;
  NeuronSpec neuron;
  std::vector<LayerSpec> layers;
  /// If not 0, a layer's weights take at most 2^weight_bits evenly spaced values.
  int weight_bits = 0;
};

struct LayerSummary {
  std::string name;
  LayerType type = LayerType::dense;
  std::string neuron;  ///< The model's name; empty if the layer has no neurons.
  Shape shape;         ///< Of the output.
  std::int64_t parameters = 0;
  int time_factor = 1;  ///< Steps of the input for each of its own; over 1 behind a decimate layer.
};

/// The name of layer `index` (from 0) in parameters, metrics and recordings.
std::string layer_name(const NetworkSpec& network, std::size_t index);

/// As configs write it.
std::string_view to_string(LayerType type);

}  // namespace snn
