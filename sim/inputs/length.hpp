#pragma once

#include "snn/model.hpp"

namespace snn {

/// Answers at each step are wanted for all of a file, though training saw it in windows.
inline bool plays_signals_whole(const Model& model) {
  const InputSpec& input = model.network.input;
  const bool by_step = model.decoding == Decoding::each_step || input.signal.forecast;
  return by_step && input.takes_sequences() && model.slice_stride_ms > 0;
}

}  // namespace snn
