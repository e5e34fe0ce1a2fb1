// The scans of cell models (neurons/cell.hpp), which each back end implements in its own way.
#pragma once

#include "core/ops/kernels.hpp"

namespace snn::ops {

/// A number of a cell model that may be learned, and may differ between channels.
struct NeuronParameter {
  const float* values = nullptr;  ///< Null: `fixed` serves all.
  int count = 1;                  ///< 1, the channels or the neurons.
  float fixed = 0;

  [[nodiscard]] SNN_INLINE float of(int feature) const {
    return values != nullptr ? values[feature % count] : fixed;
  }
};

/// What both directions need. The backward scan keeps nothing of the forward scan but a snapshot of
/// the state every few steps, from which it recomputes those steps.
struct Cells {
  static constexpr int max_neuron_parameters = 6;
  static constexpr int snapshot_steps = 8;

  NeuronKernel kernel;
  NeuronParameter neuron_parameters[max_neuron_parameters];
  Tensor real;
  Tensor imag;       ///< The second current of resonators.
  float* snapshots;  ///< Optional going forward; [snapshot, state word, batch, pitch].
};

struct CellForward {
  Cells cells;
  Tensor spikes;
  Tensor output;   ///< Optional, f32: what graded cells send.
  Tensor voltage;  ///< The rest is as in NeuronForward.
  void* state;
  std::uint64_t* spike_count;
};

struct CellBackward {
  Cells cells;
  Tensor d_real;
  Tensor d_imag;
  float* d_neuron_parameters;  ///< Optional, [neuron parameter, batch, features]; added to.
  int latency;                 ///< The rest is as in NeuronBackward.
  FusedBackward fused_backward;
  Tensor d_output;
  void* state;
  const float* d_rate;
  Tensor d_voltage{};  ///< Optional. RecurrentBackward takes none.
};

/// A whole recurrent layer of cells, whose currents are f32. Before step t is computed,
/// offset + weights * spikes[t - 1] is added to scan.cells.real[t].
struct RecurrentForward {
  CellForward scan;
  float offset;
  Weights weights;
  float density;  ///< The share of the neurons that are expected to fire in a step.
  void* workspace = nullptr;
};

/// Its adjoint, which adds transpose(weights) * d_real[t + 1] to the gradient of the spikes.
struct RecurrentBackward {
  CellBackward scan;
  Weights weights;
  Tensor d_feedback;  ///< Optional, one step: that term, as it passes from chunk to chunk.
  /// Starts as zeros. Only this layer's backward scan may write it, always with the same batch and
  /// size, since a scan may go on from what the last one left.
  void* workspace = nullptr;
};

}  // namespace snn::ops
