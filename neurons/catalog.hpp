// The neuron models as data: one table for configs, importers and layers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/quantizer.hpp"
#include "snn/neuron_spec.hpp"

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

/// A number of a cell model that can be learned, or differ between channels.
struct NeuronParameterSpec {
  std::string_view role;  ///< Its name as a parameter.
  double value;
  bool learned = false;
  float lowest = 0;  ///< Learning keeps it within these.
  float highest = 1;
};

enum class Output : std::uint8_t {
  spikes,
  graded,   ///< Spikes that carry a number.
  voltage,  ///< No spikes.
  current,  ///< There are no neurons at all.
};

/// What a layer needs to know about its neurons, worked out for one step length.
struct Dynamics {
  bool cell = false;                      ///< Whether it is a cell model or a response model.
  int model = 0;                          ///< Position in the list of those.
  bool own = false;                       ///< Whether a user registered it. It is then a cell.
  std::array<std::byte, 96> constants{};  ///< The model's Constants.
  int state_words = 0;                    ///< 32-bit words of state for each neuron.
  int adjoint_words = 0;                  ///< The same going backward.
  int currents = 1;                       ///< Inputs of a neuron.
  bool fusable = false;  ///< Whether it is recurrent here, and has kernels for that.
  Output output = Output::spikes;
  int current_lag = 0;     ///< Age in steps of Drive::lagged_current; 0 if unused.
  int spike_lag = 0;       ///< The same for Drive::lagged_spike.
  int latency = 0;         ///< Steps from a spike until it leaves the layer.
  std::vector<float> psp;  ///< The PSP kernel.
  std::vector<NeuronParameterSpec> neuron_parameters;
  bool norm_inside = false;  ///< Whether batch norm comes between two Parts, or before the neuron.

  Quantizer quantizer{};       ///< Of the weights.
  bool truncates = false;      ///< Whether currents count as integers, as with `loihi`.
  double threshold_input = 0;  ///< What reaches the threshold from rest; 0 if there is none.
  float unit_weight = 1;       ///< The default for input and kwta.
  float dense_weight_scale = 1;
  float conv_weight_scale = 1;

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

}  // namespace snn
