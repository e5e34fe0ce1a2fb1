// Playing the same inputs through a model and through what became of it.
#pragma once

#include <cstddef>
#include <vector>

#include "snn/exchange.hpp"
#include "snn/inputs.hpp"

namespace snn::exchange {

struct Comparison {
  bool exact = false;    ///< Whether numbers must be equal, and not only close.
  bool retimed = false;  ///< Whether the two are chains whose latencies may differ.
};

/// For each layer of neurons that both have, and last for the output.
std::vector<Agreement> compare_spikes(const Model& model, const Model& other, const Comparison& how,
                                      const Inputs& inputs, const Device& device);

/// How many inputs that plays: all single ones, or some from all over a set.
std::size_t compared_inputs(const Inputs& inputs);

}  // namespace snn::exchange
