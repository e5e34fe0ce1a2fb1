// The neuron models once more, from the equations of the manual, on numbers that carry a
// derivative.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "snn/spec.hpp"

namespace snn::test {

struct Dual {
  double value = 0;
  double slope = 0;

  Dual() = default;
  Dual(double v, double s = 0) : value(v), slope(s) {}  // NOLINT(misc-explicit-constructor)

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  friend Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
  friend Dual operator*(Dual a, Dual b) {
    return {a.value * b.value, a.slope * b.value + a.value * b.slope};
  }
};

/// One neuron, with steps of 1 ms and a scale of 64.
class DualNeuron {
 public:
  /// neuron_parameter(role, fallback) is the neuron's parameter, or the fallback if there is none.
  using NeuronParameters = std::function<Dual(const std::string&, double)>;

  DualNeuron(const NeuronSpec& spec, NeuronParameters neuron_parameter);

  /// Returns what it sends.
  Dual step(Dual real, Dual imag);

 private:
  [[nodiscard]] double number(const std::string& key, double fallback = 0) const;
  [[nodiscard]] bool is(const std::string& key, const std::string& word) const;
  [[nodiscard]] double falloff(double margin, double width) const;
  [[nodiscard]] Dual leak(const std::string& role, const std::string& tau, double without) const;
  [[nodiscard]] Dual share(const std::string& role) const;
  /// The spike as the reset sees it.
  [[nodiscard]] Dual resetting(Dual spike) const;
  [[nodiscard]] Dual reset(Dual state, Dual to, Dual spike) const;
  /// Returns the output, and leaves the spike in `spike`.
  Dual compare(Dual y, Dual level, bool fired, Dual& spike) const;

  Dual integrate(Dual x);
  /// For the models whose adaptation is a current, and for brf.
  [[nodiscard]] Dual own(const std::string& key) const;
  Dual adapt(Dual x);
  Dual resonate(Dual x);
  Dual general(Dual x);
  Dual spikingjelly(Dual x);
  Dual respond(Dual x);
  Dual loihi(Dual x);
  /// Fires as often as the threshold goes into second_, and takes that from it.
  Dual count(double max_spikes);
  Dual xylo(Dual x);
  Dual speck(Dual x);
  Dual fixed_point(Dual real, Dual imag);

  NeuronSpec spec_;
  NeuronParameters neuron_parameter_;
  Dual first_, second_, rise_, refractory_;
  std::vector<Dual> inputs_, spikes_;
};

}  // namespace snn::test
