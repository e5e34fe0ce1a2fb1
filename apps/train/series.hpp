#pragma once

#include "common/options.hpp"
#include "snn/ranks.hpp"

namespace snn::app {

/// Trains every setting of --grid with every seed of --seeds, one after another, and sums them up.
void run_series(const TrainOptions& options, const Ranks& ranks);

}  // namespace snn::app
