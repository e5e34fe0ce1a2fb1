// How a page holds more voltages than would fit in it: it forecasts each from the neuron's past and
// from the spikes that reach it, and is told only where the forecast is wrong. A poor forecast
// costs bytes, and never accuracy. viz/playback/voltage.js makes the same forecast.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

/// Two leaky stages, a reset and a refractory dip: near enough to most neuron models.
struct Integrator {
  enum class Reset : std::uint8_t { none, zero, subtract };

  explicit Integrator(const ResolvedLayer& layer);

  /// Towards zero, onto the grid of an integer model.
  [[nodiscard]] double cut(double y) const { return grid > 0 ? std::trunc(y / grid) * grid : y; }

  bool known = true;                   ///< If not, this only expects the voltage to stay as it is.
  std::vector<float> current_keep{0};  ///< One for the layer, or for each channel or neuron.
  std::vector<float> voltage_keep{1};
  std::vector<float> gain{1};  ///< Of the weighted input.
  std::vector<float> bias{0};  ///< Of the voltage.
  int lag = 0;                 ///< Steps until that input counts.
  int first_step = 0;          ///< Input before this is lost.
  double grid = 0;
  Reset reset = Reset::none;
  double dip_keep = 0;  ///< A spike adds dip_gain * j * dip_keep^j to the voltage j steps later.
  double dip_gain = 0;
  bool marks_spikes = false;  ///< Whether the voltage is unknown on a step that fires.
};

/// A layer's weighted input, made from spikes that the page has. Dense layers and pools are
/// convolutions too.
struct Drive {
  /// Empty if the layer is of another kind, or `run` lacks some of the spikes that it receives.
  static std::optional<Drive> of(const std::vector<ResolvedLayer>& network, std::size_t layer,
                                 const Run& run);

  /// Replaces `input`, which has a number for each neuron.
  void compute(const Run& run, std::int64_t step, std::span<double> input) const;

  std::size_t track = 0;  ///< The source in Run::tracks.
  Axis y{};
  Axis x{};
  int in_channels = 1;
  int out_channels = 1;
  int groups = 1;
  std::vector<float> weights{};  ///< [out_channels, in_channels / groups, y.kernel, x.kernel].
  std::vector<float> biases{0};  ///< One for the layer, or for each channel.
  std::vector<float> delays{};   ///< In steps, for each neuron of the source.
  std::vector<int> distinct_delays{};

 private:
  void scatter(const Activity::Entry& spike, std::span<double> input) const;
};

}  // namespace snn::viz
