#include "deploy/exchange/fold_pools.hpp"

#include <utility>

#include "core/spec.hpp"
#include "deploy/exchange/leaky.hpp"

namespace snn::exchange {
namespace {

bool tiles(const Axis& axis) {
  return axis.stride == axis.kernel && axis.padding == 0 && axis.dilation == 1 &&
         axis.out * axis.kernel == axis.in;
}

/// Each [height, width] plane of the weights, with every weight spread over a window.
void enlarge(Array& weights, Extent plane, Extent window, float factor) {
  std::vector<float> larger;
  larger.reserve(weights.values.size() * window.height * window.width);
  for (std::size_t row = 0; row < weights.values.size(); row += plane.width) {
    for (int copy = 0; copy < window.height; ++copy) {
      for (int x = 0; x < plane.width; ++x)
        larger.insert(larger.end(), window.width, factor * weights.values[row + x]);
    }
  }
  weights.values = std::move(larger);
}

bool fold(const ResolvedLayer& pool, ResolvedLayer& next) {
  const Extent window = pool.spec.kernel;
  const float factor = pool.values("weight").front();
  LayerSpec& spec = next.spec;
  if (is_dense(spec.type) && next.arrays.contains("weight")) {
    enlarge(next.arrays["weight"], {pool.summary.shape.height, pool.summary.shape.width}, window,
            factor);
    return true;
  }
  if (spec.type != LayerType::conv || spec.dilation != Extent{}) return false;
  enlarge(next.arrays["weight"], spec.kernel, window, factor);
  const auto times = [&](Extent extent) {
    return Extent{extent.height * window.height, extent.width * window.width};
  };
  spec.kernel = times(spec.kernel);
  spec.stride = times(spec.stride.value_or(Extent{}));
  spec.padding = times(spec.padding);
  return true;
}

}  // namespace

void fold_pools(std::vector<ResolvedLayer>& layers) {
  for (std::size_t i = layers.size(); i-- > 0;) {
    ResolvedLayer& pool = layers[i];
    if (pool.spec.type != LayerType::pool || has_state(pool) || !pool.delay_steps.empty() ||
        !pool.descriptor || !tiles(pool.descriptor->y) || !tiles(pool.descriptor->x)) {
      continue;
    }
    const auto passes = [](const ResolvedLayer& layer) {
      const LayerType type = layer.spec.type;
      return layer.delay_steps.empty() && layer.unknown.empty() &&
             (type == LayerType::flatten || type == LayerType::dropout ||
              (type == LayerType::reshape && layer.input == layer.summary.shape));
    };
    std::size_t next = i + 1;
    while (next < layers.size() && passes(layers[next])) ++next;
    if (next == layers.size() || !fold(pool, layers[next])) continue;
    for (std::size_t between = i; between < next; ++between) {
      ResolvedLayer& layer = layers[between];
      layer.spec.type = LayerType::reshape;
      layer.summary.shape = layer.input = pool.input;
      layer.dynamics.reset();
    }
  }
}

}  // namespace snn::exchange
