#include "sim/evaluation/neurobench.hpp"

#include <algorithm>
#include <numeric>

#include "core/spec.hpp"

namespace snn {
namespace {

/// How many weights other than 0 each input meets in a step, in channel, row, column order. The
/// weights are as users see them (snn/model.hpp).
std::vector<std::int64_t> live_fan_out(const ConvDescriptor& w, int groups,
                                       const std::vector<float>& weights) {
  const Index taps = w.taps();
  const Index group_inputs = w.in_channels / groups;
  const Index group_outputs = w.out_channels / groups;
  std::vector<std::int64_t> live(w.in_channels * taps);
  for (Index i = 0; i < std::ssize(weights); ++i) {
    const Index kernel = i / taps;
    const Index channel = w.y.transposed ? kernel / group_outputs
                                         : kernel / group_inputs / group_outputs * group_inputs +
                                               kernel % group_inputs;
    live[channel * taps + i % taps] += weights[i] != 0 ? 1 : 0;
  }
  std::vector<std::int64_t> met(Index{w.in_channels} * w.in_pixels());
  for (int pixel = 0; pixel < w.out_pixels(); ++pixel) {
    for (int tap = 0; tap < taps; ++tap) {
      const int source = w.source(pixel, tap);
      for (Index channel = 0; source >= 0 && channel < w.in_channels; ++channel)
        met[channel * w.in_pixels() + source] += live[channel * taps + tap];
    }
  }
  return met;
}

std::int64_t products(const std::vector<std::int64_t>& inputs,
                      const std::vector<std::int64_t>& fan_out) {
  return std::inner_product(inputs.begin(), inputs.end(), fan_out.begin(), std::int64_t{0});
}

}  // namespace

NeuroBenchTally::NeuroBenchTally(const Model& model, const std::vector<ResolvedLayer>& layers) {
  for (const auto& [name, array] : model.parameters)
    totals_.footprint_bytes += std::ssize(array.values) * std::int64_t{sizeof(float)};
  for (const ResolvedLayer& layer : layers) {
    const LayerType type = layer.spec.type;
    if (!is_dense(type) && type != LayerType::conv && type != LayerType::conv_transpose) continue;
    if (!layer.descriptor) continue;
    for (const char* kind : {"weight", "imag_weight"}) {
      if (layer.arrays.contains(kind)) connect(layer, false, layer.values(kind));
    }
    if (type == LayerType::recurrent) connect(layer, true, layer.values("recurrent_weight"));
    if (type == LayerType::kwta)  // Each of its neurons inhibits all the others.
      connect(layer, true, std::vector<float>(Index{layer.spec.size} * layer.spec.size, 1));
  }
}

void NeuroBenchTally::connect(const ResolvedLayer& layer, bool recurrent,
                              std::vector<float> weights) {
  const int size = layer.spec.size;
  const ConvDescriptor w = recurrent ? ConvDescriptor{{}, {}, size, size} : *layer.descriptor;
  totals_.weights += std::ssize(weights);
  totals_.zero_weights += std::ranges::count(weights, 0.0F);
  std::vector<std::int64_t> live = live_fan_out(w, layer.groups(), weights);
  std::ranges::fill(weights, 1.0F);
  const std::vector<std::int64_t> all = live_fan_out(w, layer.groups(), weights);
  connections_.push_back({layer.name(), recurrent, layer.summary.time_factor, std::move(live),
                          std::reduce(all.begin(), all.end())});
}

void NeuroBenchTally::add(const Simulator& simulator, int samples, std::int64_t steps) {
  for (const Connection& own : connections_) {
    const InputCounts counts = simulator.input_counts(own.layer, own.recurrent);
    totals_.effective_acs += products(counts.binary, own.fan_out);
    totals_.effective_macs += products(counts.graded, own.fan_out);
    totals_.dense_operations +=
        samples * ceil_div<std::int64_t>(steps, own.time_factor) * own.dense;
  }
}

NeuroBenchMetrics NeuroBenchTally::result(std::span<const LayerActivity> layers) const {
  NeuroBenchMetrics all = totals_;
  for (const LayerActivity& layer : layers) {
    if (!layer.fires) continue;
    all.activations += layer.updates;
    all.zero_activations += layer.updates - layer.spikes;
  }
  return all;
}

}  // namespace snn
