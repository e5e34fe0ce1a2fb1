// What snn/fit.hpp says of a whole model.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "deploy/fit/fit.hpp"

namespace snn {
namespace {

/// The names of the layers with neurons for which `holds` does.
template <class Predicate>
std::vector<std::string> layers_where(const std::vector<ResolvedLayer>& layers, Predicate holds) {
  std::vector<std::string> names;
  for (const ResolvedLayer& layer : layers) {
    if (!layer.summary.neuron.empty() && holds(layer)) names.push_back(layer.name());
  }
  return names;
}

void note_first_generation(const std::vector<ResolvedLayer>& layers, ChipFit& found) {
  const auto programmed = layers_where(layers, [](const ResolvedLayer& layer) {
    return layer.dynamics &&
           (layer.dynamics->currents == 2 || layer.dynamics->output == Output::graded);
  });
  if (found.chip.name != "loihi1" || programmed.empty()) return;
  found.notes.push_back(
      fmt::format("Resonators and graded spikes need Loihi 2: {}. Pass --chip loihi2.",
                  fmt::join(programmed, ", ")));
}

}  // namespace

bool can_probe(const std::vector<ResolvedLayer>& layers, std::vector<std::string>& notes) {
  const auto integer = [](const ResolvedLayer& layer) {
    return layer.dynamics && !layer.dynamics->chip_states.empty();
  };
  const auto floats = layers_where(layers, std::not_fn(integer));
  if (!floats.empty()) {
    notes.push_back(fmt::format(
        "Floating-point neurons are not checked for overflow: {}. Pass --quantize to convert them.",
        fmt::join(floats, ", ")));
  }
  if (std::ranges::any_of(layers, [](const auto& one) { return one.summary.time_factor > 1; })) {
    notes.emplace_back("States are not checked: a chip cannot decimate time.");
    return false;
  }
  return !layers_where(layers, integer).empty();
}

ChipFit fit_to_chip(const Model& model, std::string_view chip) {
  const Chip& named = chip_named(chip);
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  ChipFit found{named, estimate_cores(layers, named),
                estimate_cores(layers, named, Kernels::shared)};
  note_first_generation(layers, found);
  found.has_states = can_probe(layers, found.notes);
  return found;
}

}  // namespace snn
