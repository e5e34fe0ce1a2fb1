// Recognizes the graphs of snnTorch, whose exporter leaves no name in them. Whatever the data's
// step was, it writes tau = dt / (1 - beta) and r = tau / dt with dt = 1e-4, without clamping beta
// as its neurons do. It writes the same for every reset.
#include <algorithm>
#include <cmath>

#include "deploy/nir/graph.hpp"

namespace snn::nir {
namespace {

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

}  // namespace

bool has_snntorch_step(const Graph& graph) {
  return std::ranges::any_of(graph, [](const Node& node) { return node.has("r"); }) &&
         std::ranges::all_of(
             graph, [](const Node& node) { return !node.has("r") || takes_snntorch_step(node); });
}

bool is_snntorch_export(const Graph& graph) {
  return has_snntorch_step(graph) && std::ranges::all_of(graph, [&](const Node& node) {
           return could_be_exported(graph, node);
         });
}

}  // namespace snn::nir
