#include "deploy/nir/node_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "deploy/exchange/draft.hpp"

namespace snn::nir {

using exchange::is_all;
using exchange::Numbers;

exchange::Dims dims_of(const Shape& shape) {
  if (shape.size() == shape.channels) return {shape.channels};
  return {shape.channels, shape.height, shape.width};
}

NodeWriter::NodeWriter(const NodeWriter& outer, const std::string& node)
    : document_(outer.document_),
      dt_(outer.dt_),
      integration_(outer.integration_),
      group_(outer.group_ + "/nodes/" + node) {}

std::string NodeWriter::at(const std::string& node, const std::string& key) const {
  return fmt::format("{}/nodes/{}/{}", group_, node, key);
}

std::string NodeWriter::add(const std::string& name, const std::string& type,
                            const Sources& sources) {
  std::string unique = name;
  for (int n = 2; !names_.insert(unique).second; ++n) unique = fmt::format("{}_{}", name, n);
  document_.add_text(at(unique, "type"), type);
  connect(sources, unique);
  return unique;
}

void NodeWriter::connect(const Sources& sources, const std::string& to) {
  for (const std::string& from : sources) edges_.insert(edges_.end(), {from, to});
}

void NodeWriter::write_edges() {
  document_.add_texts(group_ + "/edges", {std::ssize(edges_) / 2, 2}, edges_);
}

void NodeWriter::fill(const std::string& node, const std::string& key, const Shape& shape,
                      const Numbers& numbers) {
  std::vector<double> values(shape.size());
  for (int i = 0; i < shape.size(); ++i) values[i] = numbers.at(i, shape.size());
  document_.add(at(node, key), dims_of(shape), values);
}

double NodeWriter::decay_of(double tau) const {
  return integration_ == Integration::euler ? dt_ / tau : -std::expm1(-dt_ / tau);
}

/// The time constant of fewest digits that gives the decay again, so that 10 ms stays 0.01. A decay
/// of 0, or for an exponential of 1, gets one that is as good in single precision.
double NodeWriter::tau_of(double decay) const {
  const bool euler = integration_ == Integration::euler;
  const double share = std::clamp(decay, 1e-12, euler ? 1 : 1 - 1e-12);
  const double tau = dt_ / (euler ? share : -std::log1p(-share));
  for (int digits = 0; digits < 6; ++digits) {
    const double rounded = std::stod(fmt::format("{:.{}e}", tau, digits));
    if (static_cast<float>(decay_of(rounded)) == static_cast<float>(share) &&
        decay_of(rounded) <= 1)
      return rounded;
  }
  return tau;
}

// There are many ways to write one neuron. These are the ones that snnTorch and Norse both read.
// Norse ignores the r of a LIF node, so that is 1 and the threshold is scaled. snnTorch cannot
// undo that in a cycle, or where decays differ. There the node is a CubaLIF whose current lasts one
// step, and whose r gives a gain of 1.
struct NodeWriter::Form {
  bool filters, leaks;
  bool rescales;  ///< Whether the gain goes into the unit of voltage.
  bool textbook;  ///< Whether r is 1.

  Form(const exchange::Leaky& leaky, bool nested, Integration integration)
      : filters(!is_all(leaky.current_decay.values, 1)),
        leaks(filters || !is_all(leaky.voltage_decay.values, 0) || !is_all(leaky.bias.values, 0)),
        rescales(leaky.fires && !filters && std::ranges::min(leaky.gain.values) > 0),
        textbook(rescales && !nested && exchange::is_uniform(leaky.voltage_decay.values) &&
                 leaky.voltage_decay.values.front() > 0) {
    // Norse would give a CubaLIF's v_leak to its current too.
    if (rescales && leaks && !textbook && integration == Integration::euler &&
        is_all(leaky.bias.values, 0))
      filters = true;
  }
};

std::map<std::string, double> NodeWriter::neuron(const exchange::Leaky& leaky, const Form& form,
                                                 int row, int rows) const {
  const double tau = tau_of(leaky.voltage_decay.at(row, rows));
  const double charge = form.leaks ? decay_of(tau) : dt_;
  const double gain = leaky.gain.at(row, rows);
  const double written_gain = form.textbook ? charge : 1;
  const double unit = form.rescales ? written_gain / gain : 1;
  std::map<std::string, double> values{
      {"r", (form.filters || form.rescales ? written_gain : gain) / charge}};
  if (leaky.fires) {
    values["v_threshold"] = unit * leaky.threshold.at(row, rows);
    values["v_reset"] = unit * leaky.reset_voltage.at(row, rows);
  }
  if (form.leaks) {
    values[form.filters ? "tau_mem" : "tau"] = tau;
    values["v_leak"] = unit * leaky.bias.at(row, rows) / charge;
  }
  if (form.filters) {
    values["tau_syn"] = tau_of(leaky.current_decay.at(row, rows));
    values["w_in"] = unit * gain / decay_of(values["tau_syn"]);
  }
  return values;
}

std::string NodeWriter::add_neurons(const std::string& name, const Shape& shape,
                                    const exchange::Leaky& leaky, const Sources& sources) {
  const Form form(leaky, is_nested(), integration_);
  int rows = 1;
  for (const Numbers* numbers : {&leaky.current_decay, &leaky.voltage_decay, &leaky.gain,
                                 &leaky.bias, &leaky.threshold, &leaky.reset_voltage})
    rows = std::max(rows, static_cast<int>(numbers->values.size()));
  std::map<std::string, Numbers> arrays;
  for (int row = 0; row < rows; ++row) {
    for (const auto& [key, value] : neuron(leaky, form, row, rows))
      arrays[key].values.push_back(value);
  }
  const std::string type = fmt::format("{}{}I{}", form.filters ? "Cuba" : "", form.leaks ? "L" : "",
                                       leaky.fires ? "F" : "");
  std::string node = add(name, type, sources);
  for (const auto& [key, numbers] : arrays) fill(node, key, shape, numbers);
  return node;
}

// Nested, because snnTorch miswires a cycle that is not.
std::string NodeWriter::add_recurrent(const std::string& name, const Array& weight,
                                      const exchange::Leaky& leaky, const Sources& sources) {
  std::string node = add(name, "NIRGraph", sources);
  const Shape shape{static_cast<int>(weight.shape.front())};
  NodeWriter inner(*this, node);
  const std::string input = inner.add_port("Input", dims_of(shape), {});
  const std::string neurons = inner.add_neurons("lif", shape, leaky, {input});
  const std::string linear = inner.add("w_rec", "Linear", {neurons});
  document_.add(inner.at(linear, "weight"), weight.shape, weight.values);
  inner.connect({linear}, neurons);
  inner.add_port("Output", dims_of(shape), {neurons});
  inner.write_edges();
  return node;
}

std::string NodeWriter::add_port(const std::string& type, const exchange::Dims& dims,
                                 const Sources& sources) {
  std::string node = add(type == "Input" ? "input" : "output", type, sources);
  document_.add_list(at(node, "shape"), dims);
  return node;
}

std::string NodeWriter::add_delay(const std::string& name, const Shape& shape,
                                  const std::vector<int>& steps, const Sources& sources) {
  Numbers seconds;
  for (const int count : steps) seconds.values.push_back(count * dt_);
  std::string node = add(name, "Delay", sources);
  fill(node, "delay", shape, seconds);
  return node;
}

}  // namespace snn::nir
