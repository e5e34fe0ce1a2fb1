// How a graph is cut into steps, which NIR leaves to its reader.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "deploy/nir/graph.hpp"
#include "snn/error.hpp"

namespace snn::nir {
namespace {

// snnTorch's exporter leaves no name in its graphs. Whatever the data's step was, it writes
// tau = dt / (1 - beta) and r = tau / dt with dt = 1e-4, without clamping beta as its neurons do.
// It writes the same for every reset.

bool has_unit_gain(const Node& node, const std::string& tau, const std::string& resistance) {
  if (!node.has(tau) || !node.has(resistance)) return false;
  return std::ranges::equal(node.values(tau), node.values(resistance), [](double t, double r) {
    return t == endless ? r == endless : std::abs(t / r / snntorch_dt - 1) < 1e-5;
  });
}

bool takes_snntorch_step(const Node& node) {
  if (!node.has("tau_syn")) return has_unit_gain(node, "tau", "r");
  return has_unit_gain(node, "tau_mem", "r") && has_unit_gain(node, "tau_syn", "w_in");
}

bool is_recurrent(const Graph& graph, const Node& node) {
  return std::ranges::any_of(node.inputs, [&](const Edge& edge) {
    return std::ranges::any_of(graph[edge.from].inputs,
                               [&](const Edge& back) { return &graph[back.from] == &node; });
  });
}

/// Arrays of Leaky and Synaptic are written in single precision. Only those of recurrent neurons,
/// and scalars under NumPy 1, are in double.
bool could_be_exported(const Graph& graph, const Node& node) {
  if (node.kind != Kind::neuron) return node.kind != Kind::delay;
  if (!node.has("v_leak") || !node.has("v_threshold")) return false;
  const Data& taus = node.data.at(node.has("tau") ? "tau" : "tau_mem");
  const bool single = std::ranges::all_of(
      taus.values, [](double tau) { return tau == endless || static_cast<float>(tau) == tau; });
  return (single || taus.dims.empty() || is_recurrent(graph, node)) &&
         exchange::is_all(node.values("v_leak"), 0) &&
         (!node.has("v_reset") || exchange::is_all(node.values("v_reset"), 0));
}

/// Whether every neuron has a leak, and a gain of 1 at snntorch_dt.
bool has_snntorch_step(const Graph& graph) {
  return std::ranges::any_of(graph, [](const Node& node) { return node.has("r"); }) &&
         std::ranges::all_of(
             graph, [](const Node& node) { return !node.has("r") || takes_snntorch_step(node); });
}

/// Whether, beyond that, the graph has only what snnTorch's exporter writes.
bool is_snntorch_export(const Graph& graph) {
  return has_snntorch_step(graph) && std::ranges::all_of(graph, [&](const Node& node) {
           return could_be_exported(graph, node);
         });
}

bool any_has(const Graph& graph, std::initializer_list<const char*> keys) {
  return std::ranges::any_of(graph, [&](const Node& node) {
    return std::ranges::any_of(keys, [&](const char* key) { return node.has(key); });
  });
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

double ms_per_unit(NirUnit unit) { return unit == NirUnit::s ? 1000 : 1; }

/// The graph's own step, if it takes one such step for each step of the data, however long that is.
std::optional<double> fixed_step(const Graph& graph, const ImportOptions& options, bool ours,
                                 Findings& findings) {
  if (options.nir_dt) return options.nir_dt;
  if (!ours && has_snntorch_step(graph)) {
    findings.note(
        "Its neurons have snnTorch's step of 0.0001, which snnTorch writes for any data. One step "
        "of the graph is one step of the data.");
    return snntorch_dt;
  }
  if (!options.unit && implied_step(graph) == 1) {
    findings.note(
        "Its resistances fit a step of 1, so times are taken to be in steps; --nir-unit changes "
        "that.");
    return 1;
  }
  return options.unit == NirUnit::step ? std::optional(1.0) : std::nullopt;
}

void choose_data_step(const Graph& graph, const ImportOptions& options, double graph_dt,
                      Stepping& stepping, Findings& findings) {
  stepping.dt = graph_dt;
  stepping.dt_ms = options.dt_ms.value_or(1);
  if (options.dt_ms) return;
  // Without a leak or a delay, the length of the bins hardly matters.
  stepping.dt_unknown = any_has(graph, {"tau", "tau_mem", "delay"});
  findings.note(
      stepping.dt_unknown
          ? "NIR stores no step, so playing events needs --dt-ms."
          : "NIR stores no step. Events are binned in steps of 1 ms; --dt-ms changes that.");
}

/// For a graph whose times are those of the data.
void choose_real_step(const Graph& graph, const ImportOptions& options, const StepContext& context,
                      Stepping& stepping, Findings& findings) {
  const std::optional<double> implied = implied_step(graph);
  const double unit_ms = ms_per_unit(options.unit.value_or(NirUnit::s));
  if (options.dt_ms) {
    stepping.dt_ms = *options.dt_ms;
  } else if (implied) {
    stepping.dt_ms = std::stod(fmt::format("{:.6g}", *implied * unit_ms));
    findings.note(fmt::format(
        "NIR stores no step. {:g} ms is taken, which its resistances imply; --dt-ms changes that.",
        stepping.dt_ms));
  } else if (context.any_step) {
    stepping.dt_ms = std::clamp(shortest_tau(graph) * unit_ms, 1e-3, 1.0);
    findings.note("NIR stores no step, so playing this graph needs --dt-ms.");
  } else {
    throw InputError(fmt::format(
        "{}: NIR stores no step, and what this graph does depends on it\n  Pass the one that it "
        "was made for, as in --dt-ms 0.1, and --nir-unit unless its times are in seconds.",
        context.file));
  }
  stepping.dt = stepping.dt_ms / unit_ms;
  if (!implied || std::abs(stepping.dt / *implied - 1) <= 1e-6 || context.ours) return;
  findings.note(fmt::format(
      "Warning: its resistances fit a step of {0:g} in its own unit, and the step is {1:g}. That "
      "changes its gain.\n  If it was trained on steps of {2:g} ms, pass --nir-dt {0:g}.",
      *implied, stepping.dt, stepping.dt_ms));
}

Reset choose_reset(const Graph& graph, Findings& findings) {
  if (is_snntorch_export(graph)) {
    findings.note(
        "snnTorch wrote this graph, and does not store how its neurons reset. Its default is "
        "taken, which subtracts the threshold in the next step. For reset_mechanism=\"zero\" pass "
        "--reset value, and for reset_delay=False pass --reset snntorch.");
    return Reset::delayed;
  }
  if (any_has(graph, {"v_threshold"})) {
    findings.note(fmt::format(
        "Its neurons are taken to reset to {}. NIR cannot say that a reset subtracts the "
        "threshold; if it did in training, pass --reset subtract.",
        any_has(graph, {"v_reset"}) ? "v_reset" : "0"));
  }
  return Reset::value;
}

}  // namespace

Stepping choose_stepping(const Graph& graph, const ImportOptions& options,
                         const StepContext& context, Findings& findings) {
  Stepping stepping{.integration = options.integration.value_or(Integration::euler),
                    .unit_gain = context.ours};
  const std::optional<double> fixed = fixed_step(graph, options, context.ours, findings);
  if (fixed || !any_has(graph, {"r", "delay"})) {
    choose_data_step(graph, options, fixed.value_or(1), stepping, findings);
  } else {
    choose_real_step(graph, options, context, stepping, findings);
  }
  stepping.clamps = !context.ours && stepping.dt == snntorch_dt && has_snntorch_step(graph) &&
                    stepping.integration == Integration::euler;
  stepping.reset = options.reset ? *options.reset : choose_reset(graph, findings);
  return stepping;
}

}  // namespace snn::nir
