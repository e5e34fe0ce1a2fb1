// From the equations of a node, in continuous time, to the model `nir`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/exchange_names.hpp"
#include "deploy/nir/graph.hpp"

namespace snn::nir {
namespace {

/// A node's arrays, side by side at the length of the longest.
class Columns {
 public:
  explicit Columns(const Node& node) {
    for (const auto& entry : node.data) {
      columns_[entry.first] = per_neuron(node, entry.first);
      rows_ = std::max(rows_, columns_[entry.first].size());
    }
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] double at(const std::string& key, std::size_t row, double fallback) const {
    const auto found = columns_.find(key);
    return found == columns_.end() ? fallback : found->second[row / (rows_ / found->second.size())];
  }

 private:
  std::map<std::string, std::vector<double>> columns_;
  std::size_t rows_ = 1;
};

/// One step of tau y' = r x - y, as y = (1 - decay) y + gain x.
struct Stage {
  double decay = 1;
  double gain = 1;
};

Stage stage_of(double tau, double r, const Stepping& stepping) {
  // Exporters write both as infinite for a stage without a leak, from r = tau / dt.
  if (tau == endless && r == endless) return {0, 1};
  const double share = stepping.dt / tau;
  if (stepping.clamps) return {std::clamp(share, 0.0, 1.0), 1};
  const double decay =
      stepping.integration == Integration::euler ? std::min(share, 1.0) : -std::expm1(-share);
  return {decay, decay * r};
}

void check_times(const Node& node, const Stepping& stepping, Findings& findings) {
  if (stepping.clamps) return;
  for (const auto& [key, data] : node.data) {
    if (!key.starts_with("tau")) continue;
    const double tau = std::ranges::min(data.values);
    if (tau <= 0) {
      findings.problem(node.title(), fmt::format("its {} is {:g}, and not positive", key, tau));
    } else if (stepping.integration == Integration::euler && stepping.dt > tau * (1 + 1e-6)) {
      findings.problem(node.title(), fmt::format("its {} of {:g} is shorter than the step of {:g}",
                                                 key, tau, stepping.dt));
      findings.advise(
          "Check --dt-ms and --nir-unit, give the graph's own step with --nir-dt, or pass "
          "--integrator exponential.");
    }
  }
}

}  // namespace

std::optional<double> implied_step(const Graph& graph) {
  std::vector<double> steps;
  for (const Node& node : graph) {
    if (!node.has("r")) continue;
    const Columns columns(node);
    for (std::size_t row = 0; row < columns.rows(); ++row) {
      const double tau = columns.at("tau", row, columns.at("tau_mem", row, 0));
      const double r = columns.at("r", row, 1);
      if (tau == endless) continue;
      // A leaky neuron with r = 1 is written as in a textbook, and says nothing.
      if (tau != 0 && r <= 1) return std::nullopt;
      steps.push_back(tau != 0 ? tau / r : 1 / r);
    }
  }
  if (steps.empty()) return std::nullopt;
  const auto [shortest, longest] = std::ranges::minmax(steps);
  // One that was meant has few digits.
  const double meant = std::stod(fmt::format("{:.1e}", std::clamp(longest, 1e-9, 1e9)));
  const bool agreed = shortest > meant * (1 - 1e-5) && longest < meant * (1 + 1e-5);
  return agreed ? std::optional(meant) : std::nullopt;
}

void restore_unit_gains(Graph& graph, const Stepping& stepping) {
  const std::vector<int> readers = count_readers(graph);
  for (Node& node : graph) {
    if (node.type != "LI" || node.inputs.size() != 1 || !exchange::is_all(node.values("r"), 1))
      continue;
    const int from = node.inputs.front().from;
    std::vector<double>& r = node.data.at("r").values;
    const std::vector<double>& tau = node.values("tau");
    if (graph[from].kind != Kind::linear || readers[from] != 1 || r.size() != tau.size() ||
        std::ssize(r) != graph[from].out.front())
      continue;
    for (std::size_t row = 0; row < r.size(); ++row)
      r[row] = 1 / stage_of(tau[row], 1, stepping).gain;
    for (auto& [key, data] : graph[from].data) {
      if (key == "bias") data.values.resize(r.size(), double{data.values.front()});
      const std::size_t each = data.values.size() / r.size();
      for (std::size_t i = 0; i < data.values.size(); ++i) data.values[i] /= r[i / each];
    }
  }
}

void set_neurons(const Node& node, const Stepping& stepping, exchange::DraftLayer& layer,
                 Findings& findings) {
  check_times(node, stepping, findings);
  const Columns columns(node);
  const bool fires = node.has("v_threshold") || node.has("threshold");
  const bool leaks = node.has("v_leak");
  std::map<std::string, std::vector<double>> neuron_parameters;
  for (std::size_t row = 0; row < columns.rows(); ++row) {
    const auto at = [&](const char* key, double fallback) {
      return columns.at(key, row, fallback);
    };
    const Stage current =
        node.has("tau_syn") ? stage_of(at("tau_syn", 1), at("w_in", 1), stepping) : Stage{};
    Stage voltage{1, at("scale", 1)};
    if (leaks) {
      voltage = stage_of(at("tau", at("tau_mem", 1)), at("r", 1), stepping);
    } else if (node.has("r")) {
      voltage = {0, stepping.dt * at("r", 1)};
    }
    for (const auto& [key, stage] : {std::pair{"w_in", current}, {"r", voltage}}) {
      if (at(key, 1) == endless && (stage.decay != 0 || !leaks))
        findings.problem(node.title(), fmt::format("its {} holds NaN or infinity", key));
    }
    neuron_parameters["current_decay"].push_back(current.decay);
    neuron_parameters["voltage_decay"].push_back(voltage.decay);
    const double gain = current.gain * voltage.gain;
    const double unit = stepping.unit_gain && fires && gain > 0 ? gain : 1;
    neuron_parameters["input_factor"].push_back(gain / unit);
    neuron_parameters["voltage_bias"].push_back(voltage.decay * at("v_leak", 0) / unit);
    neuron_parameters["threshold"].push_back(at("v_threshold", at("threshold", 1)) / unit);
    neuron_parameters["reset_voltage"].push_back(at("v_reset", 0) / unit);
  }
  NeuronSpec& neuron = layer.spec.neuron.emplace(NeuronSpec{"nir"});
  if (!fires) neuron.options["fires"] = "false";
  if (node.has("v_threshold"))
    neuron.options["reset"] = reset_names.at(static_cast<std::size_t>(stepping.reset));
  if (std::cmp_greater(columns.rows(), shape_of(node.in).channels))
    neuron.options["per_neuron"] = "true";
  for (auto& [key, values] : neuron_parameters) {
    for (double& value : values) value = std::clamp(value, -0x1p99, 0x1p99);
    layer.set_parameter(key, values);
  }
}

}  // namespace snn::nir
