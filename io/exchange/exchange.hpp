// What the programs need of exchange beyond snn/exchange.hpp.
#pragma once

#include <string>
#include <vector>

#include "snn/exchange.hpp"

namespace snn::exchange {

/// What the target cannot hold, a line for each layer and cause.
std::vector<std::string> obstacles(const Model& model, Target target);

/// Throws the InputError that export_model() would throw for any network that training can reach
/// from this config. Does nothing unless it names a target.
void check_target(const Config& config);

/// The kind of `.net` file that suits the network's neurons.
Target net_target(const NetworkSpec& network);

}  // namespace snn::exchange
