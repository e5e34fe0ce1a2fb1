// Playing the same inputs through a model and through what became of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "snn/exchange.hpp"
#include "snn/inputs.hpp"

namespace snn::exchange {

/// What a layer sent that was not 0: step * neurons + neuron, and the value.
struct Trace {
  std::vector<std::pair<std::int64_t, float>> sent;
  std::int64_t neurons = 1;
  std::int64_t steps = 0;

  /// `array` is [steps, ...].
  void append(const Array& array);
};

/// Plays an input from rest, `chunk` steps at a time. The simulator must record the rows' layers.
std::vector<Trace> record(Simulator& simulator, Input input, const std::vector<Agreement>& rows,
                          int chunk);
/// Adds to `row`, over the steps that both have played. Theirs should be `factor` times ours.
void tally(const Trace& ours, const Trace& theirs, std::int64_t steps, float factor, bool exact,
           Agreement& row);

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
