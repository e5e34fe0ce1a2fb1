// The checks of a config, whether it was read from a file or built in code: its numbers must be in
// range, and its settings must take effect.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "snn/config.hpp"

namespace snn {

struct Violation {
  std::string key;  ///< As in --set, such as "training.optimizer.momentum".
  std::string problem;
};

/// The first number that is out of range, or size so large that it is taken for a mistake.
std::optional<Violation> find_violation(const Config& config);
/// Its part for an input of numbers. The config must have its defaults.
std::optional<Violation> find_number_violation(const Config& config);
/// Its part for `training.pruning`.
std::optional<Violation> find_pruning_violation(const Config& config);

/// A setting that has no effect because of other settings, such as the momentum of Adam.
struct IdleSetting {
  std::string key;  ///< As in --set.
  std::string reason;
  std::string remedy;
  std::vector<std::string> causes;  ///< The keys whose values make this one idle.
  bool changed = false;             ///< Whether the value differs from the default.
  bool tolerated = false;           ///< Whether a file may have it, with a warning.

  [[nodiscard]] std::string text() const { return key + " has no effect: " + reason; }
};

/// Resets every idle setting to its default, which leaves the run the same. Returns the idle
/// settings whose values ask for something: `momentum: 0` does not.
std::vector<IdleSetting> clear_idle_settings(Config& config);

/// The keys of `input` that change recordings and have no effect on training. A model keeps them
/// for playback and for the runs that start from it, so they are never reset.
std::vector<IdleSetting> idle_preprocessing(const Config& config);

/// Throws InputError if a number is out of range, or if an idle setting differs from its default.
void check_settings(const Config& config);

/// The neuron of the last layer that has neurons.
const NeuronSpec& output_neuron(const NetworkSpec& network);
/// Gives a config with Config::default_loss the loss that suits its input and its outputs.
void choose_default_loss(Config& config);

}  // namespace snn
