#pragma once

#include <functional>

#include "sim/device_graph.hpp"

namespace snn {

/// The firing rate of a stage on some batch, with the weights as they are.
using Measure = std::function<double(const Stage&)>;

/// Scales the weights of each layer in turn until it fires at about `rate`. Layers with a `given`
/// weight stay as they are.
void fit_firing_rates(DeviceGraph& network, double rate, const Parameters& given,
                      const Measure& measure);

}  // namespace snn
