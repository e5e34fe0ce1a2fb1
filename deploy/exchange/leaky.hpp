// What exporters ask of a layer's neurons: their LeakyForm, their biases and their latency.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

/// One number for a layer, or one for each of its channels or neurons.
struct Numbers {
  std::vector<double> values;

  /// For item `index` of `count`, which are channels or neurons.
  [[nodiscard]] double at(int index, int count) const {
    return values[index / (count / std::ssize(values))];
  }
};

/// i = (1 - current_decay) i + gain (x + current_bias);  v = (1 - voltage_decay) v + i + bias.
/// Integer models are taken without their rounding.
struct Leaky {
  Numbers current_decay{{1}};
  Numbers voltage_decay{{1}};
  Numbers gain{{1}};
  Numbers current_bias{{0}};
  Numbers bias{{0}};
  Numbers threshold{{1}};
  Numbers reset_voltage{{0}};
  bool fires = false;
  bool absent = false;  ///< Whether the layer sends its current as it is.
  Reset reset = Reset::value;
};

/// For a layer with neurons; empty, with a problem noted, if they have no such form.
std::optional<Leaky> leaky_form(const ResolvedLayer& layer, Findings& findings);

/// The bias and the running mean of a layer, as what is added to each channel's current before its
/// neurons and after their first stage. Either may be empty.
struct Biases {
  std::vector<double> current;
  std::vector<double> voltage;
};
Biases biases_of(const ResolvedLayer& layer);
/// Whether its neurons move without input. Without a bias a layer does the same whenever its input
/// comes; with one, the time before that counts too.
bool is_biased(const ResolvedLayer& layer);

/// For each layer, the steps by which the input is late when it gets there; then the same for the
/// output. Delays that differ between channels count with their mean.
std::vector<double> arrivals(const std::vector<ResolvedLayer>& layers);

/// Such as "neurons of model rf", for an exporter's refusal.
std::string describe_neurons(const ResolvedLayer& layer);
/// Whether it has neurons with a state.
bool has_state(const ResolvedLayer& layer);
/// Whether all its neurons are integer ones.
bool is_integer(const std::vector<ResolvedLayer>& layers);

}  // namespace snn::exchange
