// Scaling the weights of layers until they fire at a given rate.
#pragma once

#include <span>

#include "train/probe.hpp"

namespace snn {

/// Scales some weights of a layer, by up to 4096 either way, until it fires at about `rate` or at
/// its own rate. Returns the factor.
double fit_firing_rate(Probe& probe, const Layer& layer, std::span<const ParameterId> weights,
                       double rate);

/// Does so for each layer in turn that has no weight_scale, and whose weights are not `given`.
void fit_firing_rates(Probe probe, double rate, const Parameters& given = {});

/// Whether fit_firing_rates() scales this layer.
bool is_fitted(const Graph& graph, const Layer& layer, const Parameters& given);

}  // namespace snn
