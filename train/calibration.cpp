#include "train/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace snn {

// The weights start at a level of 0 and double with each level. The search steps a level at a time
// until the rate is passed, then bisects. Where the rate is out of reach, the nearest level is kept
// of those that made a real difference.
double fit_firing_rate(Probe& probe, const Layer& layer, std::span<const ParameterId> weights,
                       double rate) {
  constexpr double furthest = 12;
  constexpr double close_enough = 0.1;
  constexpr int max_bisections = 6;
  if (probe.gets_no_input(layer)) return 1;
  const double wanted = layer.own_rate.value_or(rate);
  double current = 0;
  const auto set = [&](double level) {
    probe.scale(layer, weights, static_cast<float>(std::exp2(level - current)));
    current = level;
  };
  double below = -std::numeric_limits<double>::infinity();
  double above = std::numeric_limits<double>::infinity();
  double best = 0;
  double best_miss = above;
  double level = 0;
  for (int bisections = 0; bisections <= max_bisections && std::abs(level) <= furthest;) {
    set(level);
    const double miss = std::log(probe.firing_rate(layer) / wanted);
    if (std::abs(miss) < close_enough) return std::exp2(level);
    if (std::abs(miss) < best_miss - close_enough) {
      best = level;
      best_miss = std::abs(miss);
    }
    (miss < 0 ? below : above) = level;
    const bool passed = std::isfinite(below) && std::isfinite(above);
    bisections += passed ? 1 : 0;
    level = passed ? (below + above) / 2 : level - std::copysign(1.0, miss);
  }
  set(best);
  return std::exp2(best);
}

bool is_fitted(const Graph& graph, const Layer& layer, const Parameters& given) {
  const auto is_given = [&](ParameterId id) { return given.contains(graph[id].name()); };
  return !layer.scalable.empty() && std::ranges::none_of(layer.scalable, is_given);
}

void fit_firing_rates(Probe probe, double rate, const Parameters& given) {
  for (const Layer& layer : probe.graph().layers) {
    if (is_fitted(probe.graph(), layer, given)) fit_firing_rate(probe, layer, layer.scalable, rate);
  }
}

}  // namespace snn
