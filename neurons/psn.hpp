// Parallel spiking neurons (Fang et al., 2023). The layer mixes their currents over time, as their
// MixingForm says. What is left for the cells is z = [x >= 0], without state or reset.
#pragma once

#include "neurons/spikingjelly.hpp"

namespace snn {

struct ThresholdCell : SjNeuron {
  static NeuronKeys keys_with(std::vector<NeuronField> fields) {
    fields.insert(fields.end(), {{"surrogate_alpha", 0, 0, 1e6}, neuron_parameter_learning_rate});
    return {fields, {Surrogate::option(Surrogate::arctan)}};
  }

  static constexpr NeuronField window(double fallback, double lowest) {
    return {"window", fallback, lowest, MixingForm::max_steps, Spread::none, true};
  }

  static Constants derive_with(const NeuronSpec& spec, const NeuronContext& context,
                               MixingForm form, Dynamics& out) {
    if (context.recurrent) {
      throw InputError("neurons of model \"" + spec.model +
                       "\" cannot hear their own spikes.\n  Use a dense layer, or another model.");
    }
    form.learning_rate = spec.values.at("learning_rate");
    out.mixing = form;
    out.neuron_parameters = {{"voltage_decay", 1}, {"threshold", 0}};
    out.threshold_input = 1;
    Constants constants{};
    constants.surrogate = Surrogate::of_unit_area(spec, spec.values.at("surrogate_alpha"));
    return constants;
  }
};

struct Psn : ThresholdCell {
  static constexpr std::string_view name = "psn";
  static NeuronKeys keys() { return keys_with({window(0, 0), {"mask", 1, 0, 1}}); }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    const auto steps = static_cast<int>(spec.values.at("window"));
    const double mask = spec.values.at("mask");
    if (steps == 0 && mask != 1)
      throw InputError("neuron mask has no effect without a window.\n  Set one, or remove it.");
    return derive_with(spec, context, {false, steps, steps > 0 ? static_cast<float>(1 - mask) : 1},
                       out);
  }
};

struct SlidingPsn : ThresholdCell {
  static constexpr std::string_view name = "sliding_psn";
  static NeuronKeys keys() { return keys_with({window(4, 1)}); }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    return derive_with(spec, context, {true, static_cast<int>(spec.values.at("window"))}, out);
  }
};

}  // namespace snn
