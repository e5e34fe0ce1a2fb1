// The neuron models as data: one table for configs, importers and layers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/quantizer.hpp"
#include "snn/spec.hpp"

namespace snn {

/// How a key that is given as a range is spread over the channels.
enum class Spread : std::uint8_t {
  none,  ///< It cannot be.
  random,
  logarithmic,  ///< In equal ratios, from the upper end down.
};

/// A number that users set.
struct NeuronField {
  std::string_view key;
  double fallback;
  double lowest;  ///< The allowed range, ends included.
  double highest;
  Spread spread = Spread::none;
  bool whole = false;
  std::string_view slayer_key{};
  std::optional<double> upper_fallback{};  ///< With it, the default is a range.
};

/// A word that users choose.
struct NeuronOption {
  static constexpr std::array<std::string_view, 2> truth{"false", "true"};

  std::string_view key;
  std::span<const std::string_view> words = truth;
  int fallback = 0;

  [[nodiscard]] bool is_flag() const { return words.front() == truth.front(); }
  /// The position of the word that a complete spec has.
  [[nodiscard]] int of(const NeuronSpec& spec) const;
};

struct NeuronKeys {
  std::vector<NeuronField> fields;
  std::vector<NeuronOption> options;
};

/// What bounds a neuron parameter while it is learned.
enum class Bounds : std::uint8_t {
  given,  ///< Its `lowest` and `highest`.
  each,   ///< The same, and each channel learns its own.
  range,  ///< The range of its key. It is learned exactly if that is a range.
  /// The same, and it is learned as if the range went from 0 to 1.
  unit_range,
};

/// A number of a cell model that can be learned, or differ between channels.
struct NeuronParameterSpec {
  std::string_view role;  ///< Its name as a parameter.
  double value;
  bool learned = false;
  float lowest = 0;  ///< Learning keeps it within these.
  float highest = 1;
  Bounds bounds = Bounds::given;
  float rate_factor = 1;  ///< On its learning rate.
};

enum class Output : std::uint8_t {
  spikes,
  graded,   ///< Spikes that carry a number.
  voltage,  ///< No spikes.
  current,  ///< There are no neurons at all.
};

/// A model as i = (1 - current_decay) i + input_factor x;  v = (1 - voltage_decay) v + i +
/// voltage_bias, without any rounding. NIR export and quantization need this form. Neuron
/// parameters of these names, "reset_voltage" and "decay_logit" take precedence over the numbers
/// here.
struct LeakyForm {
  double current_decay = 1;
  double voltage_decay = 1;
  double input_factor = 1;
  std::string_view reset = "value";  ///< One of reset_names.
  bool refractory = false;           ///< Whether it pauses after a spike, which the form omits.
  bool decays_input = false;         ///< Whether the input factor is the voltage's decay.
  bool inclusive = false;            ///< Whether a voltage that equals the threshold fires.
  double rest = 0;                   ///< The recorded voltage at which v is 0.
};

/// A product over time in front of the neurons, whose weights they share; see ops::TimeWeights.
struct MixingForm {
  static constexpr int max_steps = 1024;

  bool sliding;
  int window;
  float outside = 1;
  double learning_rate = 0;
};

/// How a .net file holds a model. The threshold and the decays come from its neuron parameters.
struct NetForm {
  enum class Bias : std::uint8_t { none, current, voltage };

  std::string_view type{};  ///< lava-dl's neuron type; empty if the format has none for it.
  Bias bias = Bias::none;   ///< What the file's one bias is added to.
  bool slayer = false;      ///< Whether it has the keys of SLAYER's Loihi neuron instead.
};

struct Dynamics;

/// A state that a chip keeps in a register, and that can therefore overflow.
struct ChipState {
  enum class Kind : std::uint8_t {
    integer,        ///< The word is the chip's integer.
    reset_integer,  ///< The same, but after a spike only the recorded voltage has its peak.
    float_sum,      ///< The word is a float that sums products of weights and graded spikes.
  };

  std::string_view name;
  int word = 0;  ///< Its position in the model's State.
  Kind kind = Kind::integer;
  bool before_norm = false;  ///< Whether it belongs to Part::before_norm.
  /// For a peak that neither the state nor the recording keeps: computes it from a neuron's state
  /// before and after a step. The words of a state are `pitch` apart.
  std::int64_t (*peak)(const Dynamics& dynamics, const std::int32_t* before,
                       const std::int32_t* after, std::int64_t pitch) = nullptr;
};

/// The position of a member among the 32-bit words of a State.
template <class State, class Member>
int word_of(const State& state, const Member& member) {
  return static_cast<int>(
      (reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&state)) / 4);
}

/// What a layer, an exporter or a picture needs to know about neurons, worked out for one step
/// length. A model's derive() fills it in, so that no other code needs the model's name.
struct Dynamics {
  bool cell = false;                      ///< Whether it is a cell model or a response model.
  int model = 0;                          ///< Position in the list of those.
  std::array<std::byte, 96> constants{};  ///< The model's Constants.
  int state_words = 0;                    ///< 32-bit words of state for each neuron.
  int adjoint_words = 0;                  ///< The same going backward.
  int currents = 1;                       ///< Inputs of a neuron.
  bool fusable = false;  ///< Whether it is recurrent here, and has kernels for that.
  Output output = Output::spikes;
  bool counts_spikes = false;  ///< Whether a graded spike is a count of spikes.
  int current_lag = 0;         ///< Age in steps of Drive::lagged_current; 0 if unused.
  int spike_lag = 0;           ///< The same for Drive::lagged_spike.
  int latency = 0;             ///< Steps from a spike until it leaves the layer.
  std::vector<float> psp;      ///< The PSP kernel.
  std::vector<NeuronParameterSpec> neuron_parameters;
  bool norm_inside = false;  ///< Whether batch norm comes between two Parts, or before the neuron.
  std::optional<MixingForm> mixing;
  bool voltage_gradient = false;  ///< Whether the model has a voltage_adjoint().

  Quantizer quantizer{};       ///< Of the weights.
  bool truncates = false;      ///< Whether currents count as integers, as with `loihi`.
  double threshold_input = 0;  ///< What reaches the threshold from rest; 0 if there is none.
  double inhibition = 0;       ///< The most that its own spikes add to that, beyond a reset.
  float unit_weight = 1;       ///< The default for input and kwta.
  float dense_weight_scale = 1;
  float conv_weight_scale = 1;
  double learning_rate = 0.001;  ///< The default. It grows with the weights that the model needs.
  RecurrentStart recurrent_start = RecurrentStart::uniform;
  std::optional<float> recurrent_weight_scale;  ///< If it is not the usual one.

  /// In the units of the recorded voltage, if the threshold is not the neuron parameter of that
  /// name.
  std::optional<double> fixed_threshold;
  bool integer = false;     ///< Whether its states are integers, and so exact on every device.
  double voltage_step = 0;  ///< The spacing of its fixed-point numbers, as voltages; 0 without any.
  double scale = 0;       ///< If not 0, the threshold and the bias count in multiples of 1 / scale.
  bool adaptive = false;  ///< Whether spikes raise the threshold.
  bool sends_changes = false;     ///< Whether the threshold applies to the change of the voltage.
  bool marks_spikes = false;      ///< Whether a step that fires records a mark, and no voltage.
  bool loses_first_step = false;  ///< Whether the input of step 0 has no effect.
  bool large_gradients = false;   ///< Whether sound training has unusually large gradients.
  std::optional<LeakyForm> leaky;
  NetForm net;
  std::vector<ChipState> chip_states;

  /// The default for pool and unpool.
  [[nodiscard]] float pool_weight() const {
    return threshold_input > 0 ? static_cast<float>(1.1 * threshold_input) : 1;
  }
  [[nodiscard]] bool quantized() const { return quantizer.step != 0; }
  [[nodiscard]] bool fires() const { return output == Output::spikes || output == Output::graded; }
};

/// Which of a model's stages run.
enum class Part : std::uint8_t {
  whole,
  before_norm,
  after_norm,
  encoder,  ///< Those of an input layer.
};

/// Where the neurons sit.
struct NeuronContext {
  double dt_ms = 1.0;
  int steps = 0;          ///< The sample length, at which kernels end.
  bool filtered = false;  ///< Whether a learnable filter has already shaped the input.
  bool recurrent = false;
  Part part = Part::whole;
};

struct NeuronModel : NeuronKeys {
  std::string_view name;
  std::string_view slayer_name;  ///< Empty if SLAYER lacks it.
};

std::span<const NeuronModel> neuron_models();
/// Throws InputError if there is none.
const NeuronModel& neuron_model(std::string_view name);

/// The spec with every default filled in. Throws InputError for an unknown model or key, or a
/// value out of range.
NeuronSpec complete(const NeuronSpec& spec);

/// Keys that are given as ranges count with their middle.
Dynamics derive_dynamics(const NeuronSpec& spec, const NeuronContext& context);
/// With the default of every key, for questions about a model as such.
Dynamics default_dynamics(std::string_view model);

}  // namespace snn
