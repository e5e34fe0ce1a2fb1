// What the chips of the Xylo family can hold.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "deploy/exchange/chain.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/xylo/xylo.hpp"
#include "neurons/xylo.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn {
namespace xylo {
namespace {

using exchange::Findings;

struct Variant {
  std::string_view name;
  std::string_view title;
  int hidden;
  int outputs;
  int ports;  ///< Hidden neurons that the inputs reach, and that reach the outputs.
  int fan_out;
  int mean_fan_out;
};

constexpr int input_channels = 16;
constexpr std::array<Variant, 3> variants{{{"xylo", "Xylo Audio 3", 992, 16, 128, 1024, 32},
                                           {"xylo-audio2", "Xylo Audio 2", 1000, 8, 1000, 64, 32},
                                           {"xylo-imu", "Xylo IMU", 496, 16, 128, 512, 64}}};

/// Adds the weights other than 0 of a matrix [to, from] to the fan-out of each source.
void add_fan_out(const std::vector<float>& weights, std::vector<std::int64_t>& fan_out) {
  for (std::size_t i = 0; i < weights.size(); ++i)
    fan_out[i % fan_out.size()] += weights[i] != 0 ? 1 : 0;
}

std::vector<ChipUsage> usage_of(const InputSpec& input, const Populations& all,
                                const Variant& chip) {
  const auto size = [&](std::size_t i) {
    return i < all.size() ? all[i]->summary.shape.size() : 0;
  };
  std::int64_t hidden = 0;
  std::int64_t synapses = 0;
  std::int64_t widest = 0;
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    hidden += size(i);
    std::vector<std::int64_t> fan_out(size(i));
    add_fan_out(all[i]->values("recurrent_weight"), fan_out);
    if (i + 2 < all.size()) add_fan_out(all[i + 1]->values("weight"), fan_out);
    for (const std::int64_t count : fan_out) synapses += count;
    widest = std::max(widest, std::ranges::max(fan_out));
  }
  return {
      {"inputs", input.shape.size(), input_channels},
      {"hidden neurons", hidden, chip.hidden},
      {"outputs", size(all.size() - 1), chip.outputs},
      {"neurons that read the inputs", size(0), chip.ports},
      {"neurons that the outputs read", size(all.size() - 2), chip.ports},
      {"synapses between hidden neurons", synapses, std::int64_t{chip.hidden} * chip.mean_fan_out},
      {"synapses from one hidden neuron", widest, chip.fan_out}};
}

void check_population(const ResolvedLayer& layer, bool last, Findings& findings) {
  if (layer.spec.neuron->model != Xylo::name) {
    findings.problem(layer, exchange::describe_neurons(layer));
    findings.advise("Train it with \"neuron: {model: xylo}\".");
    return;
  }
  if ((Xylo::output.of(*layer.spec.neuron) != 0) != last) {
    findings.problem(layer, last ? "hidden neurons at the end; give it \"neuron: {output: true}\""
                                 : "output neurons, though it is not the last layer");
  }
  if (last && layer.spec.type == LayerType::recurrent) findings.problem(layer, "recurrent outputs");
  if (layer.arrays.contains("current_bias") || layer.arrays.contains("mean"))
    findings.problem(layer, "a bias or a norm on the current; use the neuron's learn_bias");
}

/// The chip has one matrix between its hidden neurons, and so one shift.
void check_shifts(const Populations& all, Findings& findings) {
  std::optional<double> shared;
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    const LayerSpec& spec = all[i]->spec;
    if (spec.neuron->model != Xylo::name || (i == 0 && spec.type != LayerType::recurrent)) continue;
    const double shift = spec.neuron->values.at("weight_shift");
    if (shift != shared.value_or(shift))
      findings.problem(*all[i], "another weight_shift than the hidden layers before it");
    shared = shared.value_or(shift);
  }
}

void check_structure(const InputSpec& input, const std::vector<ResolvedLayer>& layers,
                     Findings& findings) {
  exchange::require_counts(input, findings);
  if (input.takes_sequences() && input.front_end.max_spikes > max_input_spikes) {
    findings.problem("the input", fmt::format("a max_spikes of {}, where the chip takes {}",
                                              input.front_end.max_spikes, max_input_spikes));
  }
  exchange::require_chain(layers, findings);
  const Populations all = populations_of(layers);
  for (const ResolvedLayer& layer : layers) {
    if (!layer.unknown.empty() || exchange::is_passive(layer)) continue;
    if (layer.spec.type == LayerType::dense || layer.spec.type == LayerType::recurrent) {
      check_population(layer, &layer == all.back(), findings);
    } else {
      findings.problem(layer, fmt::format("the layer type {}", to_string(layer.summary.type)));
    }
  }
  if (all.size() < 2) findings.problem("the network", "no hidden layer before its outputs");
  check_shifts(all, findings);
}

void check_usage(const std::vector<ChipUsage>& usage, const Variant& chip, Findings& findings) {
  for (const auto& [resource, used, limit] : usage) {
    if (used <= limit) continue;
    findings.problem("the network", fmt::format("{} {}, where {} has {}", format_count(used),
                                                resource, chip.title, format_count(limit)));
    if (resource.starts_with("synapses"))
      findings.advise("Weights of 0 take no synapse, so training.pruning makes room.");
  }
}

}  // namespace

Populations populations_of(const std::vector<ResolvedLayer>& layers) {
  Populations all;
  for (const ResolvedLayer& layer : layers) {
    if (layer.dynamics) all.push_back(&layer);
  }
  return all;
}

void check(const InputSpec& input, const std::vector<ResolvedLayer>& layers, Findings& findings) {
  check_structure(input, layers, findings);
  const Populations all = populations_of(layers);
  check_usage(usage_of(input, all, variants.front()), variants.front(), findings);
  std::vector<std::string_view> holding;
  for (const Variant& chip : variants) {
    Findings own;
    check_usage(usage_of(input, all, chip), chip, own);
    if (own.clean()) holding.push_back(chip.title);
  }
  findings.note(fmt::format("It is within the limits of {}.", fmt::join(holding, " and ")));
}

}  // namespace xylo

XyloFit fit_to_xylo(const Model& model, std::string_view chip) {
  using namespace xylo;
  const auto* variant = std::ranges::find(variants, chip, &Variant::name);
  if (variant == variants.end()) {
    throw InputError(
        fmt::format("--chip {}: no such chip\n  Give xylo, xylo-audio2 or xylo-imu.", chip));
  }
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  std::vector<ChipUsage> usage = usage_of(model.network.input, populations_of(layers), *variant);
  exchange::Findings findings;
  check_structure(model.network.input, layers, findings);
  check_usage(usage, *variant, findings);
  return {variant->title, std::move(usage), findings.problems()};
}

}  // namespace snn
