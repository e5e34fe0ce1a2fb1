#include "deploy/exchange/timing.hpp"

#include <numeric>

#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"

namespace snn::exchange {

std::vector<double> arrivals(const std::vector<ResolvedLayer>& layers) {
  std::vector<double> steps{0};
  for (const ResolvedLayer& layer : layers) {
    const std::vector<int>& delays = layer.delay_steps;
    const double total = std::accumulate(delays.begin(), delays.end(), 0.0);
    steps.push_back(steps.back() + (layer.dynamics ? layer.dynamics->latency : 0) +
                    (delays.empty() ? 0 : total / static_cast<double>(delays.size())));
  }
  return steps;
}

bool is_biased(const ResolvedLayer& layer) {
  const Biases biases = biases_of(layer);
  return !is_all(biases.current, 0) || !is_all(biases.voltage, 0);
}

}  // namespace snn::exchange
