#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "model/commands.hpp"
#include "snn/fit.hpp"
#include "snn/format.hpp"

namespace snn::app {
namespace {

/// Of the model's own samples, this many are played.
constexpr std::size_t own_samples = 32;
constexpr std::array<std::string_view, 4> resource_titles{"neurons", "synaptic memory",
                                                          "input axons", "output axons"};

struct Findings : ChipFit {
  std::size_t inputs = 0;
  std::vector<StateRange> states{};
  std::optional<SourceMemory> source{};
};

void probe_states(const ModelOptions& options, const Model& model, Inputs& inputs,
                  Findings& found) {
  if (options.inputs.empty() && !inputs.add_own_data()) {
    found.notes.emplace_back("States are not checked for overflow: give some inputs.");
    return;
  }
  const std::size_t all = inputs.names().size();
  found.inputs = options.inputs.empty() ? std::min(all, own_samples) : all;
  found.states = state_ranges(model, inputs, open_device(options.device), found.inputs);
}

Json by_resource(const Resources& amounts, bool limits = false) {
  Json object;
  for (std::size_t r = 0; r < amounts.size(); ++r) {
    object[std::string(resource_names[r])] = null_unless(!limits || amounts[r] != 0, amounts[r]);
  }
  return object;
}

void print_as_json(const Findings& found) {
  Json layers = Json::array();
  for (const LayerFit& layer : found.estimate.layers) {
    layers.push_back({{"name", layer.name},
                      {"neurons", layer.neurons},
                      {"synapses", layer.synapses},
                      {"cores", layer.cores},
                      {"tile", {layer.tile.channels, layer.tile.height, layer.tile.width}},
                      {"fullest_core", by_resource(layer.fullest)},
                      {"limit", resource_names[static_cast<std::size_t>(layer.binding)]},
                      {"fits", layer.fits}});
  }
  Json states = Json::array();
  for (const StateRange& range : found.states) {
    Json first;
    if (const auto& place = range.first_overflow) {
      first = {{"input", place->input}, {"step", place->step}, {"neuron", place->neuron}};
    }
    states.push_back({{"layer", range.layer},
                      {"state", range.state},
                      {"largest", range.largest},
                      {"overflow", first}});
  }
  print_json({{"chip", found.chip.name},
              {"estimate", true},
              {"cores", found.estimate.cores},
              {"chips", found.estimate.chips},
              {"cores_with_shared_kernels", found.shared.cores},
              {"fits", found.estimate.fits},
              {"cores_per_chip", found.chip.cores},
              {"core_limits", by_resource(found.chip.limits, true)},
              {"layers", layers},
              {"inputs", found.inputs},
              {"state_limit", state_limit},
              {"states", states},
              {"flash_bytes", found.source ? Json(found.source->flash_bytes()) : Json()},
              {"ram_bytes", found.source ? Json(found.source->ram_bytes()) : Json()},
              {"notes", found.notes}});
}

std::string percent(std::int64_t used, std::int64_t limit) {
  if (limit == 0) return "-";
  return fmt::format("{:.0f}%", 100 * static_cast<double>(used) / static_cast<double>(limit));
}

std::size_t name_width(const Findings& found) {
  std::size_t width = std::string_view("layer").size();
  for (const LayerFit& layer : found.estimate.layers) width = std::max(width, layer.name.size());
  return width;
}

void print_layers(const Findings& found) {
  const auto row = [&](const std::array<std::string, 9>& c) {
    print_result(fmt::format("{:{}}  {:>9}  {:>11}  {:>6}  {:15}  {:>7}  {:>6}  {:>8}  {:>9}", c[0],
                             name_width(found), c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8]));
  };
  print_result(fmt::format("{:{}}use of the fullest core", "", name_width(found) + 51));
  row({"layer", "neurons", "synapses", "cores", "limited by", "neurons", "memory", "axons in",
       "axons out"});
  for (const LayerFit& layer : found.estimate.layers) {
    const auto use = [&](std::size_t r) { return percent(layer.fullest[r], found.chip.limits[r]); };
    row({layer.name, format_count(layer.neurons), format_count(layer.synapses),
         format_count(layer.cores),
         std::string(resource_titles[static_cast<std::size_t>(layer.binding)]), use(0), use(1),
         use(2), use(3)});
  }
}

void print_total(const Findings& found) {
  const CoreEstimate& estimate = found.estimate;
  print_result(fmt::format(
      "\nEstimate for {}: {}, on {} of {}.", found.chip.title, format_count(estimate.cores, "core"),
      format_count(estimate.chips, "chip"), format_count(found.chip.cores, "core")));
  if (found.shared.cores < estimate.cores) {
    print_result(fmt::format("If a core stores each kernel only once: {}, on {}.",
                             format_count(found.shared.cores, "core"),
                             format_count(found.shared.chips, "chip")));
  }
  for (const LayerFit& layer : estimate.layers) {
    if (layer.fits) continue;
    const auto r = static_cast<std::size_t>(layer.binding);
    print_result(fmt::format(
        "Layer \"{}\" does not fit: even one neuron needs more than a core's {} {}{}.\n  {}",
        layer.name, format_count(found.chip.limits[r]),
        layer.binding == Resource::synapse_bits ? "bits of " : "", resource_titles[r],
        layer.binding == Resource::output_axons ? "Make the layers that read it smaller."
                                                : "Pool or shrink its input."));
  }
  print_result(
      "Assumed: layers do not share cores, every weight is stored, zero or not, in up to 8 bits,\n"
      "and the input comes from off the chip. A compiler will arrive at other numbers.");
}

void print_states(const Findings& found) {
  if (found.states.empty()) return;
  print_result(fmt::format("\nStates on {}; 24 bits hold up to {}:",
                           format_count(static_cast<std::int64_t>(found.inputs), "input"),
                           format_count(state_limit)));
  const auto row = [&](const std::array<std::string, 5>& c) {
    print_result(fmt::format("{:{}}  {:9}  {:>13}  {:>8}  {}", c[0], name_width(found), c[1], c[2],
                             c[3], c[4]));
  };
  row({"layer", "state", "largest", "of limit", "overflows"});
  for (const StateRange& range : found.states) {
    const auto& place = range.first_overflow;
    row({range.layer, std::string(range.state), format_count(range.largest),
         percent(range.largest, state_limit),
         place ? fmt::format("first in {}, step {}, neuron {}", place->input, place->step,
                             place->neuron)
               : "no"});
  }
}

}  // namespace

void run_fit(const ModelOptions& options) {
  Model model = open_model(options);
  if (fit_synsense_chip(options, model)) return;
  if (options.written.quantize) {
    ImportedModel quantized = quantize_for_loihi(model);
    print_notes(quantized.notes);
    model = std::move(quantized.model);
  }
  if (options.chip == "c" || (options.chip.empty() && model.target == Target::c)) {
    print_source_memory(model, options);
    return;
  }
  Findings found{fit_to_chip(model, options.chip.empty() ? "loihi1" : options.chip)};
  found.source = memory_if_exportable(model);
  Inputs inputs = open_inputs(options, model);
  if (found.has_states) probe_states(options, model, inputs, found);
  if (options.json) {
    print_as_json(found);
    return;
  }
  print_layers(found);
  print_total(found);
  print_states(found);
  if (found.source) print_result("\n" + describe_total(*found.source));
  if (!found.notes.empty()) print_result(fmt::format("\n{}", fmt::join(found.notes, "\n")));
}

}  // namespace snn::app
