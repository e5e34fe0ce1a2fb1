#pragma once

#include <vector>

#include "layers/resolved_layers.hpp"

namespace snn::exchange {

/// Merges each pool without neurons into the weights of the next layer of a chain, where that gives
/// the same sums. A chip has neurons behind every synapse. Merged pools stay, as reshapes to the
/// shape that they read.
void fold_pools(std::vector<ResolvedLayer>& layers);

}  // namespace snn::exchange
