// Outside training a batch norm is a factor and a term for each channel, which weights can take in.
#pragma once

#include <optional>

#include "snn/model.hpp"

namespace snn {

/// The model with each batch norm folded into the weights before it and a bias. A norm stays if its
/// layer has no weights, or has weight_bits, whose steps all channels share. Empty if it has no
/// batch norm. Throws InputError if the parameters do not fit the network.
std::optional<Model> fold_batch_norms(const Model& model);

}  // namespace snn
