// A neuron model as plain data.
#pragma once

#include <map>
#include <string>

namespace snn {

/// A neuron model by name, and those of its parameters that differ from the defaults.
struct NeuronSpec {
  std::string model = "srm";
  std::map<std::string, double> values{};
  /// The keys whose value is a word, such as "reset": "subtract", or "true" or "false".
  std::map<std::string, std::string> options{};
  /// Keys that differ between channels: each starts between its entry in `values` and this one.
  std::map<std::string, double> upper_values{};

  bool operator==(const NeuronSpec&) const = default;
};

}  // namespace snn
