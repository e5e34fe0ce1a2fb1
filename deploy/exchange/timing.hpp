// Lining up two chains that differ in their latencies alone. Without a bias a layer does the same
// whenever its input comes; with one, the time before that counts too.
#pragma once

#include <vector>

#include "layers/resolved_layers.hpp"

namespace snn::exchange {

/// For each layer, the steps by which the input is late when it gets there; then the same for the
/// output. Delays that differ between channels count with their mean.
std::vector<double> arrivals(const std::vector<ResolvedLayer>& layers);

/// Whether its neurons move without input.
bool is_biased(const ResolvedLayer& layer);

}  // namespace snn::exchange
