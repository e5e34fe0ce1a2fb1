// A model that an importer puts together layer by layer.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "snn/model.hpp"

namespace snn::exchange {

template <class T>
bool is_uniform(const std::vector<T>& values) {
  return std::ranges::all_of(values, [&](T value) { return value == values.front(); });
}

template <class T>
bool is_all(const std::vector<T>& values, double wanted) {
  return std::ranges::all_of(values, [&](T value) { return value == wanted; });
}

/// Whether the windows of a pool cover its input, each position once.
inline bool tiles(const Axis& axis) {
  return axis.stride == axis.kernel && axis.padding == 0 && axis.dilation == 1 &&
         axis.out * axis.kernel == axis.in;
}

struct DraftLayer {
  LayerSpec spec;
  Parameters arrays{};             ///< By kind. One number stands for as many as the network needs.
  std::vector<int> delay_steps{};  ///< One, or one for each channel. Empty for no delays.
  bool learn_delays = false;
  /// What it reads, by position, with -1 for the input. Empty: the layer before it.
  std::vector<int> sources{};

  /// Sets a key of its neurons, to a range with an array behind it if the values differ.
  void set_parameter(const std::string& key, const std::vector<double>& values);
  void set_bias(const std::vector<double>& values);
};

/// The same connections, with nothing that acts on weights or currents.
DraftLayer outline(const ResolvedLayer& layer);

/// Makes the layers' names legal and distinct, and checks the arrays. `frame` has all but the
/// layers and the parameters. Throws InputError if the result cannot be built.
Model finish(Model frame, std::vector<DraftLayer> layers);

/// The same with the input some steps late.
Model with_late_input(const Model& model, int steps);

}  // namespace snn::exchange
