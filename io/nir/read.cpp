// The passes of the importer, and the choice of the step.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/exchange/metadata.hpp"
#include "io/nir/graph.hpp"
#include "io/nir/nir.hpp"
#include "snn/error.hpp"

namespace snn::nir {
namespace {

bool is_ours(const hdf5::File& file) { return file.has(std::string(metadata_prefix) + "version"); }

bool has_times(const Graph& graph) {
  return std::ranges::any_of(graph,
                             [](const Node& node) { return node.has("r") || node.has("delay"); });
}

double shortest_tau(const Graph& graph) {
  double shortest = 1;
  for (const Node& node : graph) {
    for (const auto& [key, data] : node.data) {
      if (key.starts_with("tau")) shortest = std::min(shortest, std::ranges::min(data.values));
    }
  }
  return shortest;
}

double ms_per_unit(NirUnit unit, double dt_ms) {
  if (unit == NirUnit::step) return dt_ms;
  return unit == NirUnit::s ? 1000 : 1;
}

/// Sets the length of the input's steps, and returns it in the file's unit.
double choose_step(const hdf5::File& file, const Graph& graph, const ImportOptions& options,
                   bool any_step, InputSpec& input, Findings& findings) {
  const std::optional<double> implied = implied_step(graph);
  const NirUnit unit = options.unit.value_or(implied == 1 ? NirUnit::step : NirUnit::s);
  if (!options.unit && unit == NirUnit::step)
    findings.note(
        "Its resistances fit a step of 1, so times are taken to be in steps; --nir-unit changes "
        "that.");
  if (options.dt_ms || unit == NirUnit::step || !has_times(graph)) {
    input.dt_ms = options.dt_ms.value_or(1);
    if (!options.dt_ms)
      findings.note(
          "NIR stores no step. Events are binned in steps of 1 ms; --dt-ms changes that.");
  } else if (implied) {
    input.dt_ms = std::stod(fmt::format("{:.6g}", *implied * ms_per_unit(unit, 1)));
    findings.note(fmt::format(
        "NIR stores no step. {:g} ms is taken, which its resistances imply; --dt-ms changes that.",
        input.dt_ms));
  } else if (any_step) {
    input.dt_ms = std::clamp(shortest_tau(graph) * ms_per_unit(unit, 1), 1e-3, 1.0);
    findings.note("NIR stores no step, so playing this graph needs --dt-ms.");
  } else {
    throw InputError(
        fmt::format("{}: NIR stores no step, and what this graph does depends on it\n  Pass the "
                    "one that it was "
                    "made for, as in --dt-ms 0.1, and --nir-unit unless its times are in seconds.",
                    file.path().string()));
  }
  const double dt = input.dt_ms / ms_per_unit(unit, input.dt_ms);
  if (implied && std::abs(dt / *implied - 1) > 1e-6 && !is_ours(file)) {
    findings.note(
        fmt::format("Its resistances fit a step of {:g} in its own unit, and the step is {:g}. "
                    "That changes its gain.",
                    *implied, dt));
  }
  return dt;
}

}  // namespace

ImportedModel read(const hdf5::File& file, ImportOptions options, bool any_step) {
  const std::string heading = file.path().string() + ": this graph cannot be played";
  Findings findings;
  Graph graph = read_graph(file, findings);
  findings.refuse(heading);
  put_in_order(graph, findings);
  findings.refuse(heading);
  infer_shapes(graph, findings);
  findings.refuse(heading);

  Model frame = exchange::read_metadata(file, metadata_prefix, options, findings)
                    .value_or(Model{
                        .network = {{.steps = exchange::guessed_steps, .sum_events = true}, {}, {}},
                        .parameters = {},
                        .open_ended = true});
  InputSpec& input = frame.network.input;
  const Shape declared = shape_of(graph.front().out);
  input.shape = options.input_shape.value_or(declared);
  if (1.0 * input.shape.channels * input.shape.height * input.shape.width != declared.size()) {
    throw InputError(fmt::format("{}: its input is {}, which the shape {} does not fill",
                                 file.path().string(), to_string(declared),
                                 to_string(input.shape)));
  }
  const Stepping stepping{choose_step(file, graph, options, any_step, input, findings),
                          options.integration.value_or(Integration::euler),
                          options.reset.value_or(Reset::value), is_ours(file)};
  const bool old = std::ranges::any_of(
      graph, [](const Node& node) { return node.has("v_threshold") && !node.has("v_reset"); });
  if (old && !options.reset)
    findings.note(
        "The graph does not say how its neurons reset. They reset to 0; --reset subtract changes "
        "that.");
  std::vector<exchange::DraftLayer> layers = lower(graph, input.shape, stepping, findings);
  findings.refuse(heading);
  for (exchange::DraftLayer& layer : layers) layer.spec.origin = file.path().string();
  return {exchange::finish(std::move(frame), std::move(layers)), findings.notes()};
}

}  // namespace snn::nir
