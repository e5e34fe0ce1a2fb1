// snn-model fit for Xylo and Speck. See docs/chips.md.
#include <fmt/format.h>

#include <algorithm>

#include "common/program.hpp"
#include "common/summaries.hpp"
#include "model/commands.hpp"
#include "snn/chips.hpp"
#include "snn/error.hpp"
#include "snn/format.hpp"

namespace snn::app {
namespace {

void print_obstacles(std::string_view chip, const ExportProspect& prospect) {
  if (prospect.obstacles.empty()) {
    print_result(fmt::format("\nIt fits {}{}.", chip,
                             prospect.needs.empty() ? "" : "; export it with " + prospect.needs));
    return;
  }
  print_result(fmt::format("\nIt does not fit {}:", chip));
  for (const std::string& line : prospect.obstacles) print_result("  " + line);
}

void print_xylo(const XyloFit& fit, const ModelOptions& options) {
  if (options.json) {
    Json usage = Json::array();
    for (const auto& [resource, used, limit] : fit.usage)
      usage.push_back({{"resource", resource}, {"used", used}, {"limit", limit}});
    print_json({{"chip", options.chip},
                {"fits", fit.obstacles.empty()},
                {"usage", usage},
                {"obstacles", fit.obstacles}});
    return;
  }
  print_result(fmt::format("{:32}  {:>9}  {:>9}", "", "used", "limit"));
  for (const auto& [resource, used, limit] : fit.usage) {
    print_result(
        fmt::format("{:32}  {:>9}  {:>9}", resource, format_count(used), format_count(limit)));
  }
  print_obstacles(fit.title, {fit.obstacles});
}

void print_speck(const SpeckFit& fit, const ModelOptions& options) {
  const auto& [obstacles, needs] = fit.prospect;
  if (options.json) {
    Json layers = Json::array();
    for (const SpeckLayer& layer : fit.layers) {
      layers.push_back({{"name", layer.name},
                        {"kernel_entries", layer.kernel_entries},
                        {"neuron_entries", layer.neuron_entries},
                        {"core", null_unless(layer.core.has_value(), layer.core.value_or(0))}});
    }
    print_json({{"chip", options.chip},
                {"fits", obstacles.empty()},
                {"layers", layers},
                {"obstacles", obstacles},
                {"needs", null_unless(!needs.empty(), needs)}});
    return;
  }
  std::size_t width = std::string_view("layer").size();
  for (const SpeckLayer& layer : fit.layers) width = std::max(width, layer.name.size());
  print_result(fmt::format("{:{}}  kernel entries  neuron entries  core", "layer", width));
  for (const SpeckLayer& layer : fit.layers) {
    print_result(fmt::format("{:{}}  {:>14}  {:>14}  {:>4}", layer.name, width,
                             format_count(layer.kernel_entries), format_count(layer.neuron_entries),
                             layer.core ? std::to_string(*layer.core) : "none"));
  }
  print_obstacles("Speck", fit.prospect);
}

}  // namespace

bool fit_synsense_chip(ModelOptions options, const Model& model) {
  if (options.chip.empty() && model.target == Target::xylo) options.chip = "xylo";
  if (options.chip.empty() && model.target == Target::speck) options.chip = "speck";
  const bool speck = options.chip == "speck";
  if (!speck && !options.chip.starts_with("xylo")) return false;
  if (!options.inputs.empty() || options.written.quantize) {
    throw InputError(fmt::format(
        "--chip {} plays and converts nothing\n  Leave out INPUT and --quantize; snn-model export "
        "takes them.",
        options.chip));
  }
  if (speck) {
    print_speck(fit_to_speck(model), options);
  } else {
    print_xylo(fit_to_xylo(model, options.chip), options);
  }
  return true;
}

}  // namespace snn::app
