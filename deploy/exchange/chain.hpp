// What the chips ask that run a chain of layers on counts of spikes.
#pragma once

#include <vector>

#include "deploy/exchange/findings.hpp"

namespace snn::exchange {

/// Whether it hands on its input as it is, or as a list.
bool is_passive(const ResolvedLayer& layer);

/// Notes a problem for each unknown layer, branch and delay.
void require_chain(const std::vector<ResolvedLayer>& layers, Findings& findings);

/// Notes a problem unless the first layer's input can be counts of spikes.
void require_counts(const InputSpec& input, Findings& findings);

}  // namespace snn::exchange
